#include <phalanx/indexing.hpp>

#include <limits>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/manipulation.hpp>
#include <phalanx/ordering.hpp>
#include <phalanx/reductions.hpp>

#include "core/shapes.hpp"
#include "ops/operands.hpp"
#include "ops/ordering/primitives.hpp"
#include "ops/positions.hpp"

namespace phalanx {
namespace {

void check_integers(std::string_view op, const Array& x, std::string_view what, const Array& integers) {
  ops::check_same_device(op, x, integers);
  if (!core::is_integer(integers.dtype()))
    throw TypeError(fmt::format("{}: {} must be integers, not {}", op, what, to_string(integers.dtype())));
}

/// Checks the operands, and gives the shape of the elements that they select.
Shape selected_shape(std::string_view op, const Array& x, const Array& indices, std::size_t axis) {
  check_integers(op, x, "indices", indices);
  if (x.shape()[axis] == 0 && indices.size() > 0) {
    throw IndexError(
        fmt::format("{}: no index is in range for axis {} of shape {}", op, axis, to_string(x.shape())));
  }
  return ops::taken_shape(op, x.shape(), axis, indices);
}

/// Kernels take int32 and int64. A uint64 past their range must stay out of range, and not turn negative.
Array as_signed(const Array& indices) {
  if (indices.dtype() == DType::UInt64)
    return ops::cast(minimum(indices, std::numeric_limits<std::int64_t>::max()), DType::Int64);
  return astype(indices, result_type(indices.dtype(), DType::Int32), false);
}

Array repeat_each(const Array& x, std::int64_t times, std::size_t axis) {
  if (times < 0) throw ValueError(fmt::format("repeat: cannot repeat {} times", times));
  Shape shape = x.shape();
  const Shape lines{core::element_count(core::part(shape, 0, axis + 1)), 1,
                    core::element_count(core::part(shape, axis + 1, shape.size()))};
  core::check_shape("repeat", {shape[axis], times});
  shape[axis] *= times;
  core::check_shape("repeat", shape);
  if (core::element_count(shape) == 0) return zeros(shape, x.dtype(), x.device());
  return reshape(broadcast_to(reshape(x, lines), {lines[0], times, lines[2]}), shape, true);
}

}  // namespace

Array take(const Array& x, const Array& indices, std::optional<int> axis) {
  if (!axis) return take(reshape(x, {x.size()}), indices, 0);
  const std::size_t along = core::normalize_axis("take", *axis, x.shape().size());
  const Shape shape = selected_shape("take", x, indices, along);
  return exec::gather(x, as_signed(indices), along, shape);
}

Array take_along_axis(const Array& x, const Array& indices, int axis) {
  constexpr std::string_view kOp = "take_along_axis";
  const std::size_t along = core::normalize_axis(kOp, axis, x.shape().size());
  check_integers(kOp, x, "indices", indices);
  const auto mismatch = [&](const char* problem) {
    return ShapeMismatch(std::string(kOp), problem, x.shape(), indices.shape());
  };
  if (indices.ndim() != x.ndim()) throw mismatch("the array and the indices differ in their numbers of axes");
  const core::Layout& layout = exec::layout_of(x);
  std::vector<ops::Indexed> indexed;
  for (std::size_t i = 0; i < layout.rank(); ++i) {
    const std::int64_t extent = layout.shape[i];
    if (i != along && extent != 1 && indices.shape()[i] != 1 && indices.shape()[i] != extent)
      throw mismatch("the other axes do not broadcast");
    Shape line = core::filled(layout.rank(), 1);
    line[i] = extent;
    indexed.push_back({i == along ? indices : reshape(exec::iota(x.device(), extent), line), extent,
                       layout.strides[i], i != along});
  }
  return ops::locate(kOp, x, {layout.offset, {}, {}}, 0, indexed).read(kOp);
}

Array repeat(const Array& x, const Operand& repeats, std::optional<int> axis) {
  if (!axis) return repeat(reshape(x, {x.size()}), repeats, 0);
  const std::size_t along = core::normalize_axis("repeat", *axis, x.shape().size());
  if (const Scalar* times = repeats.scalar()) {
    if (!times->is_integer())
      throw TypeError("repeat: repeats must be integers, not " + core::number_text(*times));
    return repeat_each(x, core::from_bits<std::int64_t>(core::encode(*times, DType::Int64)), along);
  }
  check_integers("repeat", x, "repeats", *repeats.array());
  const Array counts = as_signed(*repeats.array());
  if (counts.size() == 1 && counts.ndim() <= 1) return repeat_each(x, counts.item<std::int64_t>(), along);
  core::check_broadcasts_to("repeat", counts.shape(), {x.shape()[along]});
  if (counts.size() == 0) return copy(x);
  const Array ends = cumulative_sum(counts);
  // The first sum that overflows is negative.
  const auto total = where(any((counts < 0) | (ends < 0)), -1, ends[-1]).item<std::int64_t>();
  if (total < 0) throw ValueError("repeat: repeats must not be negative, and their sum must fit in an int64");
  Shape shape = x.shape();
  shape[along] = total;
  core::check_shape("repeat", shape);
  if (x.size() == 0) return zeros(shape, x.dtype(), x.device());
  return take(x, ops::search(ends, exec::iota(x.device(), total), true), *axis);
}

std::vector<Array> nonzero(const Array& x) {
  if (x.ndim() == 0) throw ValueError("nonzero: an array of shape () has no positions; give it an axis");
  return ops::unravel(ops::true_positions(astype(x, DType::Bool, false)), x.shape());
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
  if (wide != x.dtype()) input = {wide, input.array, core::encode(core::decode(input.bits, x.dtype()), wide)};
  if (core::element_count(shape) == 0) return copy(x);
  return astype(exec::scatter_add(astype(x, wide, false), as_signed(indices), input, along, shape), x.dtype(),
                false);
}

}  // namespace phalanx
