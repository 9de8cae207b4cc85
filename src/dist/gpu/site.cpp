#include "dist/site.hpp"

namespace phalanx::dist {

std::optional<Site> site_of(Device /*device*/) { return std::nullopt; }

}  // namespace phalanx::dist
