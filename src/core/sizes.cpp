#include <phalanx/sizes.hpp>

#include "core/text.hpp"

namespace phalanx {

std::size_t parse_size(std::string_view text) { return core::parse_size(text, "parse_size"); }

}  // namespace phalanx
