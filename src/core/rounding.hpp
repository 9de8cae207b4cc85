// Sizes in whole units.
#pragma once

#include <cstddef>

namespace phalanx::core {

/// The least multiple of `unit` that holds `bytes`.
[[nodiscard]] constexpr std::size_t whole_units(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace phalanx::core
