#include "exec/complex.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "core/shapes.hpp"
#include "exec/view.hpp"

namespace phalanx::exec {
namespace {

using core::Layout;
using core::Op;

Array view_as(const Array& x, DType dtype, const Layout& layout) {
  const Lock lock(view_of(x).context().mutex);
  return make_array(view_of(x), dtype, layout);
}

/// A real array with a last axis of 1, so that it broadcasts over both parts.
Array for_both_parts(const Array& x) {
  Layout layout = layout_of(x);
  layout.add_axis(1, 0);
  return with_layout(x, layout);
}

/// `x` if it is real, and else whether it is not zero, which `dtype` must ask for.
Array without_complex(const Array& x, DType dtype) {
  if (!core::is_complex(x.dtype())) return x;
  if (dtype != DType::Bool) core::refuse_complex(dtype);
  const std::array parts{part_of(x, 0), part_of(x, 1)};
  return apply(Op::Or, dtype, x.shape(), std::array{Input{dtype, parts.data()}, Input{dtype, &parts[1]}});
}

/// Some of the last axis.
Array stretch(const Array& x, std::int64_t first, std::int64_t count) {
  Layout layout = layout_of(x);
  layout.offset += first * layout.strides.back();
  layout.shape.back() = count;
  return with_layout(x, layout);
}

Array product(const Array& a, const Array& b) {
  return apply(Op::Multiply, a.dtype(), a.shape(), std::array{Input{a.dtype(), &a}, Input{a.dtype(), &b}});
}

/// A plan's reductions join single numbers, so this multiplies one half by the other until one is left.
Array product_over(const Array& x, DType dtype, const std::vector<bool>& axes) {
  const Array moved = cast(with_layout(x, layout_of(x).select(marked_last(axes))), dtype);
  const auto kept = static_cast<std::size_t>(std::ranges::count(axes, false));
  const Shape result = core::part(moved.shape(), 0, kept);
  std::int64_t count = core::element_count(core::part(moved.shape(), kept, axes.size()));
  Array rest = with_layout(moved, Layout::dense(core::joined(result, {count})));
  std::optional<Array> odd_ones;
  for (; count > 1; count /= 2) {
    if (count % 2 != 0) {
      const Array last = stretch(rest, count - 1, 1);
      odd_ones = odd_ones ? product(*odd_ones, last) : last;
    }
    rest = product(stretch(rest, 0, count / 2), stretch(rest, count / 2, count / 2));
  }
  return with_layout(odd_ones ? product(rest, *odd_ones) : rest, Layout::dense(result));
}

}  // namespace

Shape with_parts(Shape shape) {
  shape.push_back(2);
  return shape;
}

Layout real_layout(DType dtype, const Layout& layout) {
  Layout parts = layout;
  if (!core::is_complex(dtype)) return parts;
  parts.offset *= 2;
  for (std::int64_t& stride : parts.strides) stride *= 2;
  parts.add_axis(2, 1);
  return parts;
}

std::optional<Layout> complex_layout(const Layout& parts) {
  if (parts.strides.back() != 1 || parts.offset % 2 != 0) return std::nullopt;
  Layout layout{parts.offset / 2, {}, {}};
  for (std::size_t axis = 0; axis + 1 < parts.rank(); ++axis) {
    if (parts.shape[axis] > 1 && parts.strides[axis] % 2 != 0) return std::nullopt;
    layout.add_axis(parts.shape[axis], parts.strides[axis] / 2);
  }
  return layout;
}

Array as_real(const Array& z) {
  return view_as(z, core::real_dtype(z.dtype()), real_layout(z.dtype(), layout_of(z)));
}

Array as_complex(const Array& parts) {
  const std::optional<Layout> layout = complex_layout(layout_of(parts));
  return layout ? view_as(parts, core::complex_dtype(parts.dtype()), *layout)
                : as_complex(cast(parts, parts.dtype()));
}

Array part_of(const Array& z, int part) {
  Layout layout = layout_of(z);
  layout.offset = (2 * layout.offset) + part;
  for (std::int64_t& stride : layout.strides) stride *= 2;
  return view_as(z, core::real_dtype(z.dtype()), layout);
}

Array join_parts(Device device, const Shape& shape, const Input& real, const Input& imaginary) {
  std::array inputs{real, imaginary};
  std::array<std::optional<Array>, 2> spread;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].array != nullptr) inputs[i].array = &spread[i].emplace(for_both_parts(*inputs[i].array));
  }
  return as_complex(interleave(device, with_parts(shape), inputs));
}

bool works_part_by_part(Op op) {
  return op == Op::Cast || op == Op::Negative || op == Op::Round || op == Op::Add || op == Op::Subtract ||
         op == Op::Where;
}

bool involves_complex(const Input& input) {
  return core::is_complex(input.dtype) || (input.array != nullptr && core::is_complex(input.array->dtype()));
}

Array parts_of(Device device, const Input& input) {
  if (input.array == nullptr) return as_real(complex_constant(device, {}, input));
  if (core::is_complex(input.array->dtype())) return as_real(*input.array);
  const DType part = core::real_dtype(input.dtype);
  return as_real(join_parts(device, input.array->shape(), {part, input.array}, {part}));
}

Array complex_constant(Device device, const Shape& shape, const Input& value) {
  const DType part = core::real_dtype(value.dtype);
  if (value.bits == 0 && value.imaginary == 0)
    return as_complex(constant(device, part, with_parts(shape), 0));
  return join_parts(device, shape, {part, nullptr, value.bits}, {part, nullptr, value.imaginary});
}

Array complex_apply(Device device, Op op, DType result, const Shape& shape, std::span<const Input> inputs) {
  const bool gives_complex = core::is_complex(result);
  std::vector<Input> real_inputs(inputs.begin(), inputs.end());
  std::array<std::optional<Array>, 3> held;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Input& input = real_inputs[i];
    if (op == Op::Cast) input.dtype = result;
    if (core::is_complex(input.dtype)) {
      input = {core::real_dtype(input.dtype), &held[i].emplace(parts_of(device, input))};
    } else if (input.array != nullptr) {
      const Array real = without_complex(*input.array, input.dtype);
      input.array = &held[i].emplace(gives_complex ? for_both_parts(real) : real);
    }
  }
  if (!gives_complex) return apply(op, result, shape, real_inputs);
  return as_complex(works_part_by_part(op)
                        ? apply(op, core::real_dtype(result), with_parts(shape), real_inputs)
                        : apply_to_pairs(op, with_parts(shape), real_inputs));
}

Array complex_reduce(core::Reduction reduction, const Array& x, DType dtype, std::vector<bool> axes) {
  if (!core::is_complex(dtype)) return reduce(reduction, without_complex(x, dtype), dtype, axes);
  if (reduction == core::Reduction::Prod) return product_over(x, dtype, axes);
  if (reduction != core::Reduction::Sum) {
    throw TypeError(fmt::format("{} is not defined for {}; take real, imag or abs first",
                                core::name(reduction), to_string(dtype)));
  }
  axes.push_back(false);
  return as_complex(reduce(reduction, parts_of(x.device(), {dtype, &x}), core::real_dtype(dtype), axes));
}

void complex_assign(const Array& x, const Input& value) {
  const bool complex = core::is_complex(x.dtype());
  const Array source = complex ? parts_of(x.device(), value) : without_complex(*value.array, x.dtype());
  assign(complex ? as_real(x) : x, {core::real_dtype(x.dtype()), &source});
}

}  // namespace phalanx::exec
