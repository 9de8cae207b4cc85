#include "ops/linalg/stacks.hpp"

#include <algorithm>
#include <limits>
#include <string>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/linalg.hpp>

#include "core/shapes.hpp"
#include "ops/operands.hpp"

namespace phalanx::linalg {
namespace {

Shape after_first(const Array& x) { return core::part(x.shape(), 1, x.shape().size()); }

Array as_stack(std::string_view op, const Array& x) {
  check_size(op, rows(x), columns(x));
  return astype(reshape(x, {core::element_count(leading(x)), rows(x), columns(x)}),
                core::widened(ops::inexact(x.dtype())), false);
}

const Array& checked_matrix(std::string_view op, const Array& x) {
  check_matrix(op, x);
  return x;
}

Array promoted(std::string_view op, const Array& a, const Array& b) {
  ops::check_same_device(op, a, b);
  const bool exact = !core::is_inexact(a.dtype()) && !core::is_inexact(b.dtype());
  return astype(a, exact ? DType::Float32 : ops::promote(op, a.dtype(), b.dtype()), false);
}

/// The coordinates of the matrix at `index` of a batch.
Shape position(const Shape& batch, std::int64_t index) {
  Shape result = batch;
  for (std::size_t axis = batch.size(); axis-- > 0; index /= batch[axis]) result[axis] = index % batch[axis];
  return result;
}

}  // namespace

Shape leading(const Array& x) { return core::part(x.shape(), 0, x.shape().size() - 2); }

void check_matrix(std::string_view op, const Array& x) {
  if (x.ndim() >= 2) return;
  throw ShapeMismatch(std::string(op), "it needs at least two axes", {x.size(), 1}, x.shape());
}

void check_square(std::string_view op, const Array& x) {
  check_matrix(op, x);
  if (rows(x) == columns(x)) return;
  throw ShapeMismatch(std::string(op), "it needs square matrices",
                      core::joined(leading(x), {rows(x), rows(x)}), x.shape());
}

void check_size(std::string_view op, std::int64_t rows, std::int64_t columns) {
  if (rows == 0 || columns <= kMostElements / rows) return;
  throw ValueError(fmt::format("{}: a matrix of {} by {} is past the limit of {} elements", op, rows, columns,
                               kMostElements));
}

double epsilon(DType dtype) {
  return core::real_dtype(dtype) == DType::Float64 ? std::numeric_limits<double>::epsilon()
                                                   : double{std::numeric_limits<float>::epsilon()};
}

Array conjugate(const Array& x) { return core::is_complex(x.dtype()) ? conj(x) : x; }

Array adjoint(const Array& x) { return matrix_transpose(conjugate(x)); }

Array working_copy(const Array& stack) { return matrix_transpose(copy(matrix_transpose(stack))); }

Array working_space(const Array& stack, std::int64_t rows, std::int64_t columns) {
  return matrix_transpose(exec::allocate(stack.device(), stack.dtype(), {stack.shape()[0], columns, rows}));
}

Array per_diagonal(const Array& stack, DType dtype) {
  return exec::allocate(stack.device(), dtype, {stack.shape()[0], std::min(rows(stack), columns(stack))});
}

Array identities(const Array& stack, std::int64_t rows, std::int64_t columns) {
  return working_copy(
      broadcast_to(eye(rows, columns, 0, stack.dtype(), stack.device()), {stack.shape()[0], rows, columns}));
}

Stack::Stack(std::string_view op, const Array& x)
    : op_(op),
      dtype_(ops::inexact(x.dtype())),
      batch_(leading(checked_matrix(op, x))),
      matrices_(as_stack(op, x)) {}

Array Stack::restore(const Array& result) const {
  return round(reshape(result, core::joined(batch_, after_first(result))));
}

Array Stack::round(const Array& result) const {
  return core::is_narrow(dtype_) && core::is_floating(result.dtype()) ? astype(result, dtype_) : result;
}

void Stack::check(const Array& info, std::string_view fault) const {
  if (matrices_.size() == 0) return;
  const std::vector<int> codes = info.to_vector<int>();
  const auto found = std::ranges::find_if(codes, [](int code) { return code != 0; });
  if (found == codes.end()) return;
  if (*found < 0) throw InvalidState(fmt::format("{}: the solver refused its argument {}", op_, -*found));
  const std::string which = batch_.empty() ? "" : " at " + to_string(position(batch_, found - codes.begin()));
  throw LinAlgError(fmt::format("{}: the matrix{} {} (info {})", op_, which, fault, *found), *found);
}

System::System(std::string_view op, const Array& a, const Array& b)
    : left_(op, promoted(op, a, b)), is_vector_(b.ndim() == 1), right_(is_vector_ ? expand_dims(b, 1) : b) {
  const auto mismatch = [&](const char* problem) {
    return ShapeMismatch(std::string(op), problem, a.shape(), b.shape());
  };
  if (b.ndim() == 0 || rows(right_) != rows(a)) throw mismatch("the two sides need as many rows");
  try {
    batch_ = core::broadcast(op, leading(a), leading(right_));
  } catch (const ShapeMismatch&) {
    throw mismatch("leading dimensions do not broadcast");
  }
  right_ = broadcast_to(astype(right_, left_.matrices().dtype(), false),
                        core::joined(batch_, {rows(right_), columns(right_)}));
  check_size(op, std::max(rows(a), columns(a)),
             (is_folded() ? core::element_count(batch_) : 1) * columns(right_));
}

Array System::sides() const {
  const std::int64_t count = core::element_count(batch_);
  if (!is_folded()) return reshape(right_, {count, rows(right_), columns(right_)});
  return matrix_transpose(reshape(matrix_transpose(right_), {1, count * columns(right_), rows(right_)}));
}

Array System::spread(const Array& x) const {
  if (is_folded()) return x;
  const Shape each = after_first(x);
  return reshape(broadcast_to(reshape(x, core::joined(left_.batch(), each)), core::joined(batch_, each)),
                 core::joined({core::element_count(batch_)}, each));
}

Array System::restore(const Array& solution) const {
  const Array result = matrix_transpose(
      reshape(matrix_transpose(solution), core::joined(batch_, {columns(right_), rows(solution)})));
  return left_.round(is_vector_ ? squeeze(result, -1) : result);
}

}  // namespace phalanx::linalg
