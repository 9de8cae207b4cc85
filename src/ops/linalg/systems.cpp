// What Cholesky and LU give: solutions, inverses and determinants.
#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/eval.hpp>
#include <phalanx/linalg.hpp>
#include <phalanx/reductions.hpp>

#include "core/shapes.hpp"
#include "ops/linalg/factors.hpp"
#include "ops/linalg/stacks.hpp"
#include "ops/operands.hpp"

namespace phalanx::linalg {
namespace {

constexpr const char* kSingular = "is singular";

/// 1, 2 and so on, for each element of a row.
Array ordinals(const Array& x) { return arange(1, columns(x) + 1, 1, DType::Int32, x.device()); }

/// The `info` that names the first true element of each row.
Array first_of(const Array& faults) {
  if (faults.size() == 0) return zeros({faults.shape()[0]}, DType::Int32, faults.device());
  const std::int64_t none = columns(faults) + 1;
  const Array first = min(where(faults, ordinals(faults), none), -1);
  return where(first == none, 0, first);
}

struct Factored {
  explicit Factored(const Stack& stack)
      : lu(working_copy(stack.matrices())), pivoting(factor_lu(stack.op(), lu)) {}

  Array lu;
  Pivoting pivoting;
};

/// The determinant is the product of `diagonal`, negated where `odd`.
struct Determinant {
  Array diagonal;
  Array odd;

  [[nodiscard]] Array product(const Array& factors) const {
    const Array result = prod(factors, -1);
    return where(odd, -result, result);
  }
  [[nodiscard]] Array logarithms() const { return log(abs(diagonal)); }
  [[nodiscard]] Array unit() const { return where(any(diagonal == 0, -1), 0, sign(product(sign(diagonal)))); }
};

Determinant determinant_of(const Stack& stack) {
  const auto [lu, pivoting] = Factored(stack);
  const Array swaps = sum(pivoting.pivots != ordinals(pivoting.pivots), -1, false, DType::Int32);
  const Determinant result{copy(diagonal(lu)), (swaps & 1) == 1};
  eval(result.diagonal, result.odd);
  return result;
}

void check_pivots(const Array& lu, const Array& pivots) {
  ops::check_same_device("lu_solve", lu, pivots);
  if (!core::is_integer(pivots.dtype()))
    throw TypeError(fmt::format("lu_solve: the pivots must be integers, not {}", to_string(pivots.dtype())));
  const Shape expected = core::joined(leading(lu), {rows(lu)});
  if (pivots.shape() != expected)
    throw ShapeMismatch("lu_solve", "each row needs one pivot", expected, pivots.shape());
  const Array wide = astype(pivots, DType::Int64, false);
  if (any((wide < 1) | (wide > rows(lu))).item<bool>())
    throw IndexError(
        fmt::format("lu_solve: each pivot must be from 1 to {}, as lu_factor gives them", rows(lu)));
}

}  // namespace

Array cholesky(const Array& x, bool upper) {
  check_square("cholesky", x);
  const Stack stack("cholesky", x);
  // The transpose of a Hermitian matrix has the transpose of its upper factor as the lower one.
  const Array work = working_copy(upper ? matrix_transpose(stack.matrices()) : stack.matrices());
  const Array info = factor_cholesky(stack.op(), work);
  const Array in_memory = matrix_transpose(work);
  in_memory.assign(triu(in_memory));
  // Some libraries let NaN through.
  stack.check(where(info == 0, first_of(isnan(diagonal(work))), info), "is not positive definite");
  return stack.restore(upper ? in_memory : work);
}

LuResult lu_factor(const Array& x) {
  const Stack stack("lu_factor", x);
  const auto [lu, pivoting] = Factored(stack);
  stack.check(pivoting.info, kSingular);
  return {stack.restore(lu), stack.restore(pivoting.pivots)};
}

Array lu_solve(const Array& lu, const Array& pivots, const Array& b, bool adjoint) {
  check_square("lu_solve", lu);
  const System system("lu_solve", lu, b);
  check_pivots(lu, pivots);
  const Array& factors = system.left().matrices();
  const Array swaps = reshape(astype(pivots, DType::Int32, false), {factors.shape()[0], rows(lu)});
  if (!adjoint)
    return system.restore(solve_lu("lu_solve", system.spread(factors), system.spread(swaps), system.sides()));
  const Array x = working_copy(conjugate(system.sides()));
  substitute_lu("lu_solve", system.spread(factors), system.spread(swaps), x, true);
  return system.restore(conjugate(x));
}

Array solve(const Array& a, const Array& b) {
  check_square("solve", a);
  const System system("solve", a, b);
  const auto [lu, pivoting] = Factored(system.left());
  const Array x = solve_lu("solve", system.spread(lu), system.spread(pivoting.pivots), system.sides());
  system.left().check(pivoting.info, kSingular);
  return system.restore(x);
}

Array solve_triangular(const Array& a, const Array& b, bool upper, bool unitriangular) {
  check_square("solve_triangular", a);
  const System system("solve_triangular", a, b);
  const Stack& left = system.left();
  const Array x = working_copy(system.sides());
  substitute(left.op(), system.spread(left.matrices()), {.lower = !upper, .unit = unitriangular}, x);
  if (!unitriangular) left.check(first_of(diagonal(left.matrices()) == 0), kSingular);
  return system.restore(x);
}

Array inv(const Array& x) {
  check_square("inv", x);
  const Stack stack("inv", x);
  const auto [lu, pivoting] = Factored(stack);
  const Array inverse = identities(lu, rows(lu), rows(lu));
  substitute_lu(stack.op(), lu, pivoting.pivots, inverse, false);
  stack.check(pivoting.info, kSingular);
  return stack.restore(inverse);
}

Array det(const Array& x) {
  check_square("det", x);
  const Stack stack("det", x);
  const Determinant parts = determinant_of(stack);
  // The plain product is more exact, where no part of it can leave the range of the dtype.
  const double range = core::real_dtype(parts.diagonal.dtype()) == DType::Float64 ? 700 : 85;
  const Array logarithms = parts.logarithms();
  const Array in_range = maximum(sum(maximum(logarithms, 0), -1), -sum(minimum(logarithms, 0), -1)) < range;
  return stack.restore(
      where(in_range, parts.product(parts.diagonal), parts.unit() * exp(sum(logarithms, -1))));
}

SlogdetResult slogdet(const Array& x) {
  check_square("slogdet", x);
  const Stack stack("slogdet", x);
  const Determinant parts = determinant_of(stack);
  return {stack.restore(parts.unit()), stack.restore(sum(parts.logarithms(), -1))};
}

}  // namespace phalanx::linalg
