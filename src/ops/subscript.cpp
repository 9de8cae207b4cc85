// Integers, slices, new axes and the ellipsis as subscripts.
#include <algorithm>

#include <fmt/format.h>
#include <phalanx/array.hpp>
#include <phalanx/errors.hpp>

#include "core/shapes.hpp"
#include "exec/graph.hpp"

namespace phalanx {
namespace {

template <class T>
std::size_t count_of(const std::vector<Index>& subscript) {
  return static_cast<std::size_t>(std::ranges::count_if(
      subscript, [](const Index& index) { return std::holds_alternative<T>(index.entry()); }));
}

void add_slice(core::Layout& result, const Slice& slice, std::int64_t extent, std::int64_t stride) {
  if (slice.step == 0) throw ValueError("a slice's step cannot be zero");
  const bool forward = slice.step > 0;
  const std::int64_t low = forward ? 0 : -1;
  const std::int64_t high = forward ? extent : extent - 1;
  const auto bound = [&](const std::optional<std::int64_t>& given, std::int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, low, high) : otherwise;
  };
  const std::int64_t start = bound(slice.start, forward ? low : high);
  const std::int64_t stop = bound(slice.stop, forward ? high : low);
  // Any longer step takes one element too, and this one cannot overflow.
  const std::int64_t step = std::clamp(slice.step, -extent - 1, extent + 1);
  const std::int64_t distance = forward ? stop - start : start - stop;
  const std::int64_t count = distance <= 0 ? 0 : core::ceil_div(distance, std::abs(step));
  if (count > 0) result.offset += start * stride;
  result.add_axis(count, count > 1 ? step * stride : stride);
}

}  // namespace

std::int64_t Index::checked(Scalar position) {
  return core::from_bits<std::int64_t>(core::encode(position, DType::Int64));
}

Array Array::operator[](const std::vector<Index>& subscript) const {
  const core::Layout& layout = exec::layout_of(*this);
  const std::size_t indexed = count_of<std::int64_t>(subscript) + count_of<Slice>(subscript);
  if (indexed > layout.rank()) {
    throw IndexError(
        fmt::format("{} indices are too many for an array of shape {}", indexed, to_string(shape())));
  }
  if (count_of<Ellipsis>(subscript) > 1) throw IndexError("a subscript can have only one ellipsis");

  core::Layout result{layout.offset, {}, {}};
  std::size_t axis = 0;
  const auto keep = [&](std::size_t count) {
    for (; count > 0; --count, ++axis) result.add_axis(layout.shape[axis], layout.strides[axis]);
  };
  for (const Index& index : subscript) {
    if (const auto* position = std::get_if<std::int64_t>(&index.entry())) {
      const std::int64_t extent = layout.shape[axis];
      if (*position < -extent || *position >= extent) {
        throw IndexError(fmt::format("index {} is out of range for axis {} of shape {}", *position, axis,
                                     to_string(shape())));
      }
      result.offset += (*position < 0 ? *position + extent : *position) * layout.strides[axis++];
    } else if (const auto* slice = std::get_if<Slice>(&index.entry())) {
      add_slice(result, *slice, layout.shape[axis], layout.strides[axis]);
      ++axis;
    } else if (std::holds_alternative<NewAxis>(index.entry())) {
      result.add_axis(1, 0);
    } else {
      keep(layout.rank() - indexed);
    }
  }
  keep(layout.rank() - axis);
  core::check_shape("subscript", result.shape);
  return exec::with_layout(*this, result);
}

}  // namespace phalanx
