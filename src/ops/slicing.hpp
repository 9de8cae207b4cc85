// Slices of one axis.
#pragma once

#include <cstddef>
#include <vector>

#include <phalanx/array.hpp>

namespace phalanx::ops {

[[nodiscard]] inline Array slice_along(const Array& x, std::size_t axis, Slice slice) {
  std::vector<Index> subscript(axis + 1, Slice{});
  subscript.back() = slice;
  return x[subscript];
}

}  // namespace phalanx::ops
