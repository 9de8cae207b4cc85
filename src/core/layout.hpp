// How indices map to positions in storage. Offsets and strides count elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <phalanx/shape.hpp>

namespace phalanx::core {

/// `offset` plus the sum of each coordinate times its stride. Strides that are not listed are zero.
struct Affine {
  std::int64_t offset = 0;
  Shape strides;

  [[nodiscard]] std::int64_t stride(std::size_t axis) const {
    return axis < strides.size() ? strides[axis] : 0;
  }
  void set_stride(std::size_t axis, std::int64_t stride);
  friend bool operator==(const Affine& a, const Affine& b);
};

/// The lowest and the highest of some positions.
struct Range {
  std::int64_t first = 0;
  std::int64_t last = 0;

  [[nodiscard]] bool overlaps(const Range& other) const { return first <= other.last && other.first <= last; }
};

/// The positions that `at` reaches over `extents`, none of which is zero.
[[nodiscard]] Range reach(const Affine& at, const Shape& extents);

/// How many distinct ones they are, at most.
[[nodiscard]] std::int64_t footprint(const Affine& at, const Shape& extents);

struct Layout {
  std::int64_t offset = 0;
  Shape shape;
  Shape strides;

  /// Row-major and dense, from position 0.
  [[nodiscard]] static Layout dense(const Shape& shape);

  [[nodiscard]] std::size_t rank() const { return shape.size(); }
  /// Whether the elements follow each other in row-major order, from any offset.
  [[nodiscard]] bool is_contiguous() const;
  /// Whether two indices share a position.
  [[nodiscard]] bool repeats() const;
  /// The strides of axes of extent 1 are zero in the result, so that equal maps compare equal.
  [[nodiscard]] Affine affine() const;
  [[nodiscard]] Range range() const { return reach(affine(), shape); }

  void add_axis(std::int64_t extent, std::int64_t stride);
  /// The listed axes, in that order.
  [[nodiscard]] Layout select(const std::vector<std::size_t>& axes) const;
  /// The shape must broadcast to `target`.
  [[nodiscard]] Layout broadcast(const Shape& target) const;
  /// The same positions in the same order, with as few axes as possible.
  [[nodiscard]] Layout coalesced() const;
  /// The same positions in the same order under another shape of equal size, if strides can express that.
  [[nodiscard]] std::optional<Layout> reshaped(const Shape& target) const;
};

/// Calls `visit` with parts of `layout` that have at most `limit` elements, and together hold all in order.
void for_each_part(const Layout& layout, std::int64_t limit, const std::function<void(const Layout&)>& visit);

/// `at` maps a loop over `extents` to row-major positions in `shape`. Gives each coordinate in `shape` as a
/// map of that loop, or nothing if one of them wraps round.
[[nodiscard]] std::optional<std::vector<Affine>> coordinates(const Affine& at, const Shape& extents,
                                                             const Shape& shape);

/// `at` maps a loop over `extents` to row-major positions in the shape of `layout`. Gives the map from that
/// loop straight to the positions of `layout`, if there is one.
[[nodiscard]] std::optional<Affine> compose(const Affine& at, const Shape& extents, const Layout& layout);

}  // namespace phalanx::core
