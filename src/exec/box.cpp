#include "exec/box.hpp"

#include <algorithm>
#include <numeric>

#include "core/shapes.hpp"

namespace phalanx::exec {

Box::Box(const Shape& whole, const core::Layout& layout) : whole_(whole) {
  if (const auto coordinates = core::coordinates(layout.affine(), layout.shape, whole)) {
    for (const core::Affine& coordinate : *coordinates) {
      const core::Range range = core::reach(coordinate, layout.shape);
      std::int64_t step = 0;
      for (const std::int64_t stride : coordinate.strides) step = std::gcd(step, stride);
      sides_.push_back({range.first, range.last, step});
    }
    return;
  }
  // A reshaped view can run over the ends of rows.
  cover(layout.range());
}

void Box::fill_gaps() { cover(layout().range()); }

// Takes whole rows, from the first axis on which the two ends differ.
void Box::cover(core::Range range) {
  const Shape strides = core::Layout::dense(whole_).strides;
  sides_.clear();
  bool differed = false;
  for (std::size_t axis = 0; axis < whole_.size(); ++axis) {
    const std::int64_t first = differed ? 0 : range.first / strides[axis] % whole_[axis];
    const std::int64_t last = differed ? whole_[axis] - 1 : range.last / strides[axis] % whole_[axis];
    differed |= first != last;
    sides_.push_back({first, last, first == last ? 0 : 1});
  }
}

core::Layout Box::layout() const {
  core::Layout result = core::Layout::dense(whole_);
  for (std::size_t axis = 0; axis < sides_.size(); ++axis) {
    result.offset += sides_[axis].first * result.strides[axis];
    result.shape[axis] = sides_[axis].count();
    result.strides[axis] *= sides_[axis].step;
  }
  return result;
}

std::optional<core::Layout> Box::locate(const core::Layout& layout) const {
  const core::Layout own = this->layout();
  if (own.is_contiguous()) {
    const core::Range range = layout.range();
    if (range.first < own.offset || range.last > own.range().last) return std::nullopt;
    return core::Layout{layout.offset - own.offset, layout.shape, layout.strides};
  }
  const auto coordinates = core::coordinates(layout.affine(), layout.shape, whole_);
  if (!coordinates) return std::nullopt;
  const Shape strides = core::Layout::dense(own.shape).strides;
  core::Layout result{0, layout.shape, core::filled(layout.rank(), 0)};
  for (std::size_t axis = 0; axis < sides_.size(); ++axis) {
    const Side& side = sides_[axis];
    const core::Affine& coordinate = (*coordinates)[axis];
    const core::Range range = core::reach(coordinate, layout.shape);
    const std::int64_t step = std::max<std::int64_t>(side.step, 1);
    if (range.first < side.first || range.last > side.last || (coordinate.offset - side.first) % step != 0)
      return std::nullopt;
    result.offset += (coordinate.offset - side.first) / step * strides[axis];
    for (std::size_t i = 0; i < layout.rank(); ++i) {
      if (coordinate.strides[i] % step != 0) return std::nullopt;
      result.strides[i] += coordinate.strides[i] / step * strides[axis];
    }
  }
  return result;
}

bool Box::meets(const Box& other) const {
  return std::ranges::equal(sides_, other.sides_, [](const Side& a, const Side& b) {
    return a.first <= b.last && b.first <= a.last;
  });
}

void Box::include(const Box& other) {
  for (std::size_t axis = 0; axis < sides_.size(); ++axis) {
    Side& side = sides_[axis];
    const Side& more = other.sides_[axis];
    side = {std::min(side.first, more.first), std::max(side.last, more.last),
            std::gcd(std::gcd(side.step, more.step), side.first - more.first)};
  }
}

}  // namespace phalanx::exec
