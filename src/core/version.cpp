#include <phalanx/version.hpp>

namespace phalanx {

std::string_view version() { return PHALANX_VERSION; }

}  // namespace phalanx
