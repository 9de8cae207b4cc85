// Joining several arrays into one.
#include <fmt/format.h>
#include <phalanx/errors.hpp>
#include <phalanx/manipulation.hpp>

#include "core/shapes.hpp"
#include "ops/operands.hpp"

namespace phalanx {
namespace {

Array join(const std::string& op, const std::vector<Array>& arrays, int axis) {
  if (arrays.empty()) throw ValueError(fmt::format("{}: there are no arrays to join", op));
  const Array& first = arrays[0];
  const std::size_t along = core::normalize_axis(op, axis, first.shape().size());
  DType dtype = first.dtype();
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
  for (const Array& array : arrays) {
    part.shape = array.shape();
    exec::with_layout(result, part).assign(array);
    part.offset += part.shape[along] * part.strides[along];
  }
  return result;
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

}  // namespace phalanx
