// Joining several arrays, or parts or copies of one, into a new one.
#include <algorithm>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/manipulation.hpp>

#include "core/shapes.hpp"
#include "exec/joining.hpp"
#include "ops/operands.hpp"
#include "ops/slicing.hpp"

namespace phalanx {
namespace {

Array join(const std::string& op, const std::vector<Array>& arrays, int axis) {
  if (arrays.empty()) throw ValueError(fmt::format("{}: there are no arrays to join", op));
  const Array& first = arrays[0];
  const std::size_t along = core::normalize_axis(op, axis, first.shape().size());
  // From the highest kind, since a float holds integers that have no dtype in common.
  DType dtype = std::ranges::max(arrays, {}, [](const Array& x) { return core::kind_of(x.dtype()); }).dtype();
  Shape shape = first.shape();
  shape[along] = 0;
  for (const Array& array : arrays) {
    ops::check_same_device(op, first, array);
    Shape expected = first.shape();
    if (array.ndim() == first.ndim()) expected[along] = array.shape()[along];
    if (array.shape() != expected)
      throw ShapeMismatch(op, "shapes differ on another axis", first.shape(), array.shape());
    dtype = ops::promote(op, dtype, array.dtype());
    shape[along] += expected[along];
    core::check_shape(op, shape);
  }
  Array result = exec::allocate(first.device(), dtype, shape);
  core::Layout part = core::Layout::dense(shape);
  std::vector<Array> parts;
  parts.reserve(arrays.size());
  for (const Array& array : arrays) {
    part.shape = array.shape();
    parts.push_back(exec::with_layout(result, part));
    part.offset += part.shape[along] * part.strides[along];
  }
  exec::fill_parts(parts, arrays);
  return result;
}

/// For each axis of `shape`, how far it is rolled, from 0 up to its extent.
Shape total_shifts(const Shape& shape, const Shape& shifts, const std::vector<int>& axes) {
  if (shifts.size() != axes.size() && shifts.size() != 1 && axes.size() != 1)
    throw ValueError(fmt::format("roll: {} shifts were given for {} axes", shifts.size(), axes.size()));
  Shape totals = core::filled(shape.size(), 0);
  for (std::size_t i = 0; i < (shifts.size() == 1 ? axes.size() : shifts.size()); ++i) {
    const std::size_t axis = core::normalize_axis("roll", axes[i % axes.size()], shape.size());
    const std::int64_t extent = std::max<std::int64_t>(shape[axis], 1);
    totals[axis] = (totals[axis] + (shifts[i % shifts.size()] % extent) + extent) % extent;
  }
  return totals;
}

}  // namespace

Array concat(const std::vector<Array>& arrays, std::optional<int> axis) {
  if (axis) return join("concat", arrays, *axis);
  std::vector<Array> flat;
  flat.reserve(arrays.size());
  for (const Array& array : arrays) flat.push_back(reshape(array, {-1}));
  return join("concat", flat, 0);
}

Array stack(const std::vector<Array>& arrays, int axis) {
  std::vector<Array> raised;
  raised.reserve(arrays.size());
  for (const Array& array : arrays) {
    if (array.shape() != arrays[0].shape())
      throw ShapeMismatch("stack", "shapes differ", arrays[0].shape(), array.shape());
    raised.push_back(
        expand_dims(array, static_cast<int>(core::normalize_axis("stack", axis, array.shape().size() + 1))));
  }
  return join("stack", raised, axis);
}

Array roll(const Array& x, const Shape& shifts, const Axes& axes) {
  if (!axes.list()) return reshape(roll(reshape(x, {x.size()}), shifts, 0), x.shape());
  const Shape totals = total_shifts(x.shape(), shifts, *axes.list());
  if (totals == core::filled(totals.size(), 0)) return copy(x);
  Array result = x;
  for (std::size_t axis = 0; axis < totals.size(); ++axis) {
    if (totals[axis] == 0) continue;
    const auto part = [&](Slice slice) { return ops::slice_along(result, axis, slice); };
    result =
        join("roll", {part({.start = -totals[axis]}), part({.stop = -totals[axis]})}, static_cast<int>(axis));
  }
  return result;
}

Array roll(const Array& x, std::int64_t shift, const Axes& axes) { return roll(x, Shape{shift}, axes); }

Array tile(const Array& x, const Shape& repetitions) {
  const std::size_t rank = std::max(x.shape().size(), repetitions.size());
  const auto padded = [&](const Shape& shape) {
    return core::joined(core::filled(rank - shape.size(), 1), shape);
  };
  const Shape counts = padded(repetitions);
  const core::Layout source = exec::layout_of(x).broadcast(padded(x.shape()));
  Shape shape = source.shape;
  core::Layout repeating{source.offset, {}, {}};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (counts[axis] < 0 || __builtin_mul_overflow(shape[axis], counts[axis], &shape[axis])) {
      throw ValueError(
          fmt::format("tile: cannot repeat shape {} {} times", to_string(x.shape()), to_string(repetitions)));
    }
    if (counts[axis] != 1) repeating.add_axis(counts[axis], 0);
    if (source.shape[axis] != 1) repeating.add_axis(source.shape[axis], source.strides[axis]);
  }
  core::check_shape("tile", shape);
  if (core::element_count(shape) == 0) return empty(shape, x.dtype(), x.device());
  core::check_shape("tile", repeating.shape);
  return reshape(copy(exec::with_layout(x, repeating)), shape);
}

}  // namespace phalanx
