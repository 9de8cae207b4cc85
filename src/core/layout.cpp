#include "core/layout.hpp"

#include <algorithm>

#include "core/shapes.hpp"

namespace phalanx::core {

void Affine::set_stride(std::size_t axis, std::int64_t stride) {
  while (strides.size() <= axis) strides.push_back(0);
  strides[axis] = stride;
}

bool operator==(const Affine& a, const Affine& b) {
  for (std::size_t axis = 0; axis < std::max(a.strides.size(), b.strides.size()); ++axis) {
    if (a.stride(axis) != b.stride(axis)) return false;
  }
  return a.offset == b.offset;
}

Range reach(const Affine& at, const Shape& extents) {
  Range range{at.offset, at.offset};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const std::int64_t travel = at.stride(axis) * (extents[axis] - 1);
    (travel < 0 ? range.first : range.last) += travel;
  }
  return range;
}

std::int64_t footprint(const Affine& at, const Shape& extents) {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (at.stride(axis) != 0) count *= extents[axis];
  }
  return count;
}

Layout Layout::dense(const Shape& shape) {
  Layout layout{0, shape, shape};
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    layout.strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return layout;
}

bool Layout::is_contiguous() const {
  std::int64_t stride = 1;
  for (std::size_t axis = rank(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != stride) return false;
    stride *= shape[axis];
  }
  return true;
}

bool Layout::repeats() const {
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] == 0) return true;
  }
  return false;
}

Affine Layout::affine() const {
  Affine at{offset, strides};
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] == 1) at.strides[axis] = 0;
  }
  return at;
}

void Layout::add_axis(std::int64_t extent, std::int64_t stride) {
  shape.push_back(extent);
  strides.push_back(stride);
}

Layout Layout::select(const std::vector<std::size_t>& axes) const {
  Layout result{offset, {}, {}};
  for (const std::size_t axis : axes) result.add_axis(shape[axis], strides[axis]);
  return result;
}

Layout Layout::broadcast(const Shape& target) const {
  Layout result{offset, target, filled(target.size(), 0)};
  const std::size_t lead = target.size() - rank();
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1) result.strides[lead + axis] = strides[axis];
  }
  return result;
}

Layout Layout::coalesced() const {
  Layout result{offset, {}, {}};
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] == 1) continue;
    if (result.rank() > 0 && result.strides.back() == strides[axis] * shape[axis]) {
      result.shape.back() *= shape[axis];
      result.strides.back() = strides[axis];
    } else {
      result.add_axis(shape[axis], strides[axis]);
    }
  }
  return result;
}

std::optional<Layout> Layout::reshaped(const Shape& target) const {
  if (element_count(target) == 0) return dense(target);
  if (target == shape) return Layout{offset, shape, affine().strides};
  const std::optional<Affine> at = compose(dense(target).affine(), target, *this);
  if (!at) return std::nullopt;
  return Layout{at->offset, target, at->strides};
}

void for_each_part(const Layout& layout, std::int64_t limit,
                   const std::function<void(const Layout&)>& visit) {
  const std::int64_t count = element_count(layout.shape);
  if (count <= limit) return visit(layout);
  std::size_t axis = 0;
  while (layout.shape[axis] == 1) ++axis;
  const std::int64_t extent = layout.shape[axis];
  const std::int64_t step = std::max<std::int64_t>(1, limit / (count / extent));
  for (std::int64_t first = 0; first < extent; first += step) {
    Layout some = layout;
    some.offset += first * layout.strides[axis];
    some.shape[axis] = std::min(step, extent - first);
    for_each_part(some, limit, visit);
  }
}

std::optional<std::vector<Affine>> coordinates(const Affine& at, const Shape& extents, const Shape& shape) {
  // Writes the offset and each stride in the mixed radix of `shape`. Digits are unique, so if every
  // coordinate stays inside its extent over the whole loop, these are the coordinates.
  std::vector<Affine> result(shape.size());
  Affine rest = at;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const auto next_digit = [&](std::int64_t& number) {
      const std::int64_t digit = axis == 0 ? number : number % shape[axis];
      number /= shape[axis];
      return digit;
    };
    Affine& coordinate = result[axis];
    coordinate.offset = next_digit(rest.offset);
    for (std::int64_t& stride : rest.strides) coordinate.strides.push_back(next_digit(stride));
    const Range range = reach(coordinate, extents);
    if (range.first < 0 || range.last >= shape[axis]) return std::nullopt;
  }
  return result;
}

std::optional<Affine> compose(const Affine& at, const Shape& extents, const Layout& layout) {
  const Layout simple = layout.coalesced();
  Affine result{simple.offset, filled(at.strides.size(), 0)};
  const auto add = [&](const Affine& coordinate, std::int64_t stride) {
    result.offset += coordinate.offset * stride;
    for (std::size_t axis = 0; axis < at.strides.size(); ++axis) {
      result.strides[axis] += coordinate.strides[axis] * stride;
    }
  };
  if (simple.rank() == 1) {
    add(at, simple.strides[0]);
  } else {
    const auto parts = coordinates(at, extents, simple.shape);
    if (!parts) return std::nullopt;
    for (std::size_t axis = 0; axis < simple.rank(); ++axis) add((*parts)[axis], simple.strides[axis]);
  }
  return result;
}

}  // namespace phalanx::core
