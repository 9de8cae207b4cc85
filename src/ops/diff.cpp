// Differences of neighbours.
#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/manipulation.hpp>
#include <phalanx/reductions.hpp>

#include "core/shapes.hpp"
#include "ops/operands.hpp"
#include "ops/slicing.hpp"

namespace phalanx {
namespace {

/// What is joined to one end of `x`. One number is spread over the other axes.
Array border(const Array& x, std::size_t axis, const Operand& value) {
  Shape shape = x.shape();
  shape[axis] = 1;
  const Array* array = value.array();
  if (array == nullptr) return full(shape, *value.scalar(), ops::common_dtype("diff", x, value), x.device());
  ops::check_same_device("diff", x, *array);
  if (array->ndim() == 0) return broadcast_to(*array, shape);
  if (array->ndim() == x.ndim()) shape[axis] = array->shape()[axis];
  if (array->shape() != shape)
    throw ShapeMismatch("diff", "shapes differ on another axis", x.shape(), array->shape());
  return *array;
}

}  // namespace

Array diff(const Array& x, int axis, std::int64_t n, const std::optional<Operand>& prepend,
           const std::optional<Operand>& append) {
  const std::size_t along = core::normalize_axis("diff", axis, x.shape().size());
  if (n < 0) throw ValueError(fmt::format("diff: n cannot be negative, got {}", n));
  std::vector<Array> parts;
  if (prepend) parts.push_back(border(x, along, *prepend));
  parts.push_back(x);
  if (append) parts.push_back(border(x, along, *append));
  Array result = parts.size() > 1 ? concat(parts, axis) : x;

  const auto sliced = [&](Slice slice) { return ops::slice_along(result, along, slice); };
  if (n == 0 || n >= result.shape()[along] || result.size() == 0) return copy(sliced({.start = n}));
  const auto difference = result.dtype() == DType::Bool ? not_equal : subtract;
  for (; n > 0; --n) result = difference(sliced({.start = 1}), sliced({.stop = -1}));
  return result;
}

}  // namespace phalanx
