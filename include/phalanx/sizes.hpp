// Sizes of memory as people write them.
#pragma once

#include <cstddef>
#include <string_view>

#pragma GCC visibility push(default)
namespace phalanx {

/// The bytes in a text such as "1024", "512MiB" or "1.5 GB", as PHALANX_BUDGET reads it. Throws ValueError.
[[nodiscard]] std::size_t parse_size(std::string_view text);

}  // namespace phalanx
#pragma GCC visibility pop
