// Arrays of positions along several axes, as positions along one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include <phalanx/array.hpp>

#include "core/layout.hpp"

namespace phalanx::ops {

/// Positions along an axis of a layout.
struct Indexed {
  Array positions;
  std::int64_t extent;
  std::int64_t stride;
  bool in_range;  ///< They are known to be int64, from 0 and below the extent.
};

/// A subscript with arrays, in the form of a `take`.
struct Located {
  Array table;  ///< A view. If `axis` stands for several, it also runs over the positions between theirs.
  std::size_t axis;
  Indexed along;

  /// Of the selected elements.
  [[nodiscard]] Shape shape(std::string_view op) const;
  [[nodiscard]] Array read(std::string_view op) const;
  /// As `scatter`, whose `values` these are, but they may overlap the table. If they or the positions stem
  /// from a bad index, it writes nothing, and the IndexError comes at once, or in a capture, from the replay.
  void write(const Array& values, bool distinct) const;
};

/// `shape`, with that of `positions` in the place of `axis`. Throws as `check_shape` does.
[[nodiscard]] Shape taken_shape(std::string_view op, const Shape& shape, std::size_t axis,
                                const Array& positions);

/// Puts one axis for all of `indexed` before axis `axis` of `rest`, which has the other axes of `x`. Throws
/// IndexError if the positions do not broadcast, or if there are some for an axis without elements.
[[nodiscard]] Located locate(std::string_view op, const Array& x, const core::Layout& rest, std::size_t axis,
                             const std::vector<Indexed>& indexed);

/// As int64 from 0. One that is out of range is brought into it, and is an IndexError when it is read.
[[nodiscard]] Array checked(const Indexed& indexed);

/// The coordinates of row-major `positions` in `shape`.
[[nodiscard]] std::vector<Array> unravel(const Array& positions, const Shape& shape);

}  // namespace phalanx::ops
