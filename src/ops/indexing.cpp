#include <phalanx/indexing.hpp>

#include <limits>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/manipulation.hpp>

#include "core/shapes.hpp"
#include "ops/operands.hpp"

namespace phalanx {
namespace {

/// Checks the operands, and gives the shape of the elements that they select.
Shape selected_shape(std::string_view op, const Array& x, const Array& indices, std::size_t axis) {
  ops::check_same_device(op, x, indices);
  if (!core::is_integer(indices.dtype())) {
    throw TypeError(fmt::format("{}: indices must be integers, not {}", op, to_string(indices.dtype())));
  }
  if (x.shape()[axis] == 0 && indices.size() > 0) {
    throw IndexError(
        fmt::format("{}: no index is in range for axis {} of shape {}", op, axis, to_string(x.shape())));
  }
  Shape shape = core::joined(core::joined(core::part(x.shape(), 0, axis), indices.shape()),
                             core::part(x.shape(), axis + 1, x.shape().size()));
  core::check_shape(op, shape);
  return shape;
}

/// Kernels take int32 and int64. A uint64 past their range must stay out of range, and not turn negative.
Array as_signed(const Array& indices) {
  if (indices.dtype() == DType::UInt64)
    return ops::cast(minimum(indices, std::numeric_limits<std::int64_t>::max()), DType::Int64);
  return astype(indices, result_type(indices.dtype(), DType::Int32), false);
}

}  // namespace

Array take(const Array& x, const Array& indices, std::optional<int> axis) {
  if (!axis) return take(reshape(x, {x.size()}), indices, 0);
  const std::size_t along = core::normalize_axis("take", *axis, x.shape().size());
  const Shape shape = selected_shape("take", x, indices, along);
  return exec::gather(x, as_signed(indices), along, shape);
}

Array scatter_add(const Array& x, const Array& indices, const Operand& values, int axis) {
  const std::size_t along = core::normalize_axis("scatter_add", axis, x.shape().size());
  const Shape shape = selected_shape("scatter_add", x, indices, along);
  if (x.dtype() == DType::Bool) throw TypeError("scatter_add is not defined for bool; cast with astype");
  const DType sum = ops::common_dtype("scatter_add", x, values);
  if (core::kind_of(sum) > core::kind_of(x.dtype())) {
    throw TypeError(fmt::format("scatter_add: cannot add {} values into an array of {}; cast one of them",
                                to_string(sum), to_string(x.dtype())));
  }
  if (const Array* array = values.array()) {
    ops::check_same_device("scatter_add", x, *array);
    core::check_broadcasts_to("scatter_add", array->shape(), shape);
  }
  // Halves are rounded once, and no device has to add atomically to less than a word.
  const DType wide = core::widened(x.dtype());
  exec::Input input = ops::as_input(values, x.dtype());
  input = {wide, input.array, core::encode(core::decode(input.bits, x.dtype()), wide)};
  if (core::element_count(shape) == 0) return copy(x);
  return astype(exec::scatter_add(astype(x, wide, false), as_signed(indices), input, along, shape), x.dtype(),
                false);
}

}  // namespace phalanx
