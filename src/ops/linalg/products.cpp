// Products and diagonals, which need no factorization.
#include <algorithm>
#include <numeric>
#include <optional>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/linalg.hpp>
#include <phalanx/reductions.hpp>

#include "core/shapes.hpp"
#include "ops/linalg/stacks.hpp"
#include "ops/operands.hpp"

namespace phalanx {
namespace {

/// An operand of `tensordot`, with its axes in two lists.
struct Contracted {
  Contracted(const Array& x, const std::vector<int>& axes) {
    const std::size_t rank = x.shape().size();
    const std::vector<bool> mask = core::axis_mask("tensordot", axes, rank);
    for (const int axis : axes) {
      summed.push_back(static_cast<int>(core::normalize_axis("tensordot", axis, rank)));
      summed_shape.push_back(x.shape()[static_cast<std::size_t>(summed.back())]);
    }
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (mask[axis]) continue;
      order.push_back(static_cast<int>(axis));
      kept_shape.push_back(x.shape()[axis]);
    }
    order.insert(order.end(), summed.begin(), summed.end());
  }

  /// With one row for each position of the kept axes.
  [[nodiscard]] Array matrix(const Array& x) const {
    return reshape(permute_dims(x, order),
                   {core::element_count(kept_shape), core::element_count(summed_shape)});
  }

  std::vector<int> summed;
  std::vector<int> order;  ///< The kept axes, then the summed.
  Shape summed_shape;
  Shape kept_shape;
};

/// Two operands with the axis of their vectors last, in the dtype to compute in.
struct VectorPair {
  VectorPair(std::string_view op, const Array& a, const Array& b, int axis)
      : dtype(ops::promote(op, a.dtype(), b.dtype())),
        left(prepared(op, a, axis)),
        right(prepared(op, b, axis)) {
    ops::check_same_device(op, a, b);
    if (left.shape().back() != right.shape().back()) {
      if (a.ndim() == 1 && b.ndim() == 1) throw LengthMismatch(std::string(op), a.size(), b.size());
      throw ShapeMismatch(std::string(op), "the vectors differ in length", a.shape(), b.shape());
    }
    (void)core::broadcast(op, left.shape(), right.shape());
  }

  [[nodiscard]] Array prepared(std::string_view op, const Array& x, int axis) const {
    (void)core::normalize_axis(op, axis, x.shape().size());
    return astype(astype(moveaxis(x, axis, -1), dtype, false), core::widened(dtype), false);
  }

  DType dtype;
  Array left;
  Array right;
};

}  // namespace

Array tensordot(const Array& a, const Array& b, int axes) {
  if (axes < 0 || axes > std::min(a.ndim(), b.ndim())) {
    throw ValueError(fmt::format("tensordot: cannot sum over {} axes of shapes {} and {}", axes,
                                 to_string(a.shape()), to_string(b.shape())));
  }
  std::vector<int> last(static_cast<std::size_t>(axes));
  std::vector<int> first = last;
  std::iota(last.begin(), last.end(), -axes);
  std::iota(first.begin(), first.end(), 0);
  return tensordot(a, b, last, first);
}

Array tensordot(const Array& a, const Array& b, const std::vector<int>& a_axes,
                const std::vector<int>& b_axes) {
  ops::check_same_device("tensordot", a, b);
  const Contracted left(a, a_axes);
  const Contracted right(b, b_axes);
  if (left.summed_shape != right.summed_shape)
    throw ShapeMismatch("tensordot", "the summed axes differ", left.summed_shape, right.summed_shape);
  const Shape shape = core::joined(left.kept_shape, right.kept_shape);
  core::check_shape("tensordot", shape);
  return reshape(matmul(left.matrix(a), matrix_transpose(right.matrix(b))), shape);
}

Array vecdot(const Array& a, const Array& b, int axis) {
  const VectorPair pair("vecdot", a, b, axis);
  const Array products = linalg::conjugate(pair.left) * pair.right;
  return astype(sum(products, -1, false, products.dtype()), pair.dtype, false);
}

namespace linalg {

Array cross(const Array& a, const Array& b, int axis) {
  const VectorPair pair("cross", a, b, axis);
  if (columns(pair.left) != 3)
    throw ShapeMismatch("cross", "the vectors need three elements", a.shape(), b.shape());
  std::vector<Array> parts;
  for (const auto& [i, j] : {std::pair{1, 2}, {2, 0}, {0, 1}}) {
    const Array part = (pair.left[{ellipsis, i}] * pair.right[{ellipsis, j}]) -
                       (pair.left[{ellipsis, j}] * pair.right[{ellipsis, i}]);
    parts.push_back(astype(part, pair.dtype, false));
  }
  return stack(parts, axis);
}

Array outer(const Array& a, const Array& b) {
  ops::check_same_device("outer", a, b);
  if (a.ndim() != 1 || b.ndim() != 1)
    throw ShapeMismatch("outer", "each operand needs one axis", a.shape(), b.shape());
  return expand_dims(a, 1) * b;
}

Array diagonal(const Array& x, std::int64_t offset) {
  check_matrix("diagonal", x);
  offset = std::clamp(offset, -rows(x), columns(x));
  const Array corner =
      x[{ellipsis, Slice{std::max<std::int64_t>(-offset, 0)}, Slice{std::max<std::int64_t>(offset, 0)}}];
  const core::Layout& from = exec::layout_of(corner);
  const std::size_t batch_rank = from.rank() - 2;
  core::Layout layout{from.offset, leading(x), core::part(from.strides, 0, batch_rank)};
  layout.add_axis(std::min(rows(corner), columns(corner)), from.strides[batch_rank] + from.strides.back());
  return exec::with_layout(corner, layout);
}

Array trace(const Array& x, std::int64_t offset, std::optional<DType> dtype) {
  check_matrix("trace", x);
  return sum(diagonal(x, offset), -1, false, dtype);
}

Array matrix_power(const Array& x, std::int64_t n) {
  check_square("matrix_power", x);
  if (n == 0) return copy(broadcast_to(eye(rows(x), rows(x), 0, x.dtype(), x.device()), x.shape()));
  if (n == 1) return copy(x);
  Array power = n < 0 ? inv(x) : x;
  std::optional<Array> result;
  for (auto rest = n < 0 ? 0 - static_cast<std::uint64_t>(n) : static_cast<std::uint64_t>(n);;) {
    if (rest % 2 == 1) result = result ? matmul(*result, power) : power;
    if ((rest /= 2) == 0) return *result;
    power = matmul(power, power);
  }
}

}  // namespace linalg
}  // namespace phalanx
