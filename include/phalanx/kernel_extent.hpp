// The size of a grid or of a group.
#pragma once

#include <concepts>
#include <cstdint>

#pragma GCC visibility push(default)
namespace phalanx::kernels {

/// One to three lengths: `256`, `{16, 16}`.
struct Extent {
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr Extent(X x, Y y = 1, Z z = 1)
      : x(static_cast<std::int64_t>(x)), y(static_cast<std::int64_t>(y)), z(static_cast<std::int64_t>(z)) {}

  std::int64_t x;
  std::int64_t y;
  std::int64_t z;
};

}  // namespace phalanx::kernels
#pragma GCC visibility pop
