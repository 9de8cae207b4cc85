#include "dist/device_links.hpp"

namespace phalanx::dist {

// No device has a Site, so nothing turns to the links.
std::unique_ptr<DeviceLinks> make_device_links() { return nullptr; }

}  // namespace phalanx::dist
