// QR, and what allows for matrices that lack full rank.
#include <algorithm>
#include <cmath>

#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/linalg.hpp>
#include <phalanx/reductions.hpp>

#include "core/shapes.hpp"
#include "ops/complex.hpp"
#include "ops/linalg/factors.hpp"
#include "ops/linalg/matmul.hpp"
#include "ops/linalg/spectral.hpp"
#include "ops/operands.hpp"

namespace phalanx::linalg {
namespace {

double default_tolerance(const Array& a) {
  return static_cast<double>(std::max(rows(a), columns(a))) * epsilon(a.dtype());
}

double lstsq_tolerance(const Array& a, std::optional<double> rcond) {
  if (rcond && std::isnan(*rcond)) throw ValueError("lstsq: rcond is NaN");
  // As in NumPy, a negative one stands for the epsilon.
  if (rcond) return *rcond < 0 ? epsilon(a.dtype()) : *rcond;
  if (core::real_dtype(a.dtype()) == DType::Float64) return default_tolerance(a);
  // The usual one would take all the rank from a float32 matrix of ten million rows.
  return 2 * std::sqrt(static_cast<double>(std::max(rows(a), columns(a)))) * epsilon(a.dtype());
}

/// A number, or a column with one for each matrix.
Operand tolerance_for(const Stack& stack, const std::optional<Operand>& rtol) {
  const Array& a = stack.matrices();
  if (!rtol) return default_tolerance(a);
  const Array* each = rtol->array();
  if (each == nullptr) return rtol->scalar()->as<double>();
  ops::check_same_device(stack.op(), a, *each);
  core::check_broadcasts_to(stack.op(), each->shape(), stack.batch());
  return reshape(broadcast_to(astype(*each, core::real_dtype(a.dtype()), false), stack.batch()),
                 {a.shape()[0], 1});
}

/// Which singular values count.
Array significant(const Array& s, const Operand& tolerance) {
  return s > (columns(s) == 0 ? s : s[{Slice{}, Slice{0, 1}}]) * tolerance;
}

Array pseudoinverse(const SvdResult& svd, const Array& kept) {
  const Array inverse = expand_dims(where(kept, 1 / svd.s, 0), 1);
  return plain_matmul(adjoint(svd.vh) * inverse, adjoint(svd.u));
}

Array frobenius(const Array& a) { return sqrt(sum(ops::squared_magnitude(a), {1, 2})); }

/// Whether every singular value of each upper triangle is sure to count. The product of the two norms is at
/// least the condition number.
bool has_full_rank(const Array& r, double tolerance) {
  if (r.size() == 0) return true;
  const Array scaled = r / max(abs(r), {1, 2}, true);
  const Array inverse = identities(r, rows(r), rows(r));
  substitute("lstsq", scaled, {}, inverse);
  return all(frobenius(scaled) * frobenius(inverse) * tolerance < 1).item<bool>();
}

}  // namespace

QrResult qr(const Array& x, QrMode mode) {
  const Stack stack("qr", x);
  const Array& a = stack.matrices();
  const auto [q, r] =
      factor_qr(stack.op(), a, mode == QrMode::Complete ? rows(a) : std::min(rows(a), columns(a)));
  return {stack.restore(q), stack.restore(r)};
}

Array pinv(const Array& x, const std::optional<Operand>& rtol) {
  const Stack stack("pinv", x);
  const Operand tolerance = tolerance_for(stack, rtol);
  const SvdResult svd = singular_decomposition(stack, Vectors::Reduced);
  return stack.restore(pseudoinverse(svd, significant(svd.s, tolerance)));
}

Array matrix_rank(const Array& x, const std::optional<Operand>& rtol) {
  const Stack stack("matrix_rank", x);
  const Operand tolerance = tolerance_for(stack, rtol);
  return stack.restore(sum(significant(singular_decomposition(stack, Vectors::None).s, tolerance), -1));
}

// A tall matrix is Q R, and a wide one is R* Q*. Either way a square triangle is left to solve with.
LstsqResult lstsq(const Array& a, const Array& b, std::optional<double> rcond) {
  const System system("lstsq", a, b);
  const Stack& left = system.left();
  const Array& matrices = left.matrices();
  const double tolerance = lstsq_tolerance(matrices, rcond);
  const bool wide = rows(a) < columns(a);
  const std::int64_t side = std::min(rows(a), columns(a));
  const auto [q, r] = factor_qr(left.op(), wide ? adjoint(matrices) : matrices, side);
  const Stack triangles(left.op(), reshape(wide ? adjoint(r) : r, core::joined(left.batch(), {side, side})));

  const Array sides = system.sides();
  Array x = working_copy(wide ? sides : plain_matmul(system.spread(adjoint(q)), sides));
  Array rank = full({r.shape()[0]}, side, DType::Int64, a.device());
  std::optional<Array> values;
  bool is_full = has_full_rank(r, tolerance);
  if (is_full) {
    substitute(left.op(), system.spread(triangles.matrices()), {.lower = wide}, x);
    values = singular_values_on_demand(triangles);
  } else {
    const SvdResult svd = singular_decomposition(triangles, Vectors::Reduced);
    const Array kept = significant(svd.s, tolerance);
    x = plain_matmul(system.spread(pseudoinverse(svd, kept)), x);
    rank = sum(kept, -1);
    values = svd.s;
    is_full = all(kept).item<bool>();
  }
  if (wide) x = plain_matmul(system.spread(q), x);

  Array residuals = left.round(zeros({0}, values->dtype(), a.device()));
  if (is_full && rows(a) > columns(a)) {
    residuals = system.restore(
        sum(ops::squared_magnitude(plain_matmul(system.spread(matrices), x) - sides), 1, true));
    if (b.ndim() > 1) residuals = squeeze(residuals, -2);
  }
  return {system.restore(x), residuals, left.restore(rank), left.restore(*values)};
}

}  // namespace phalanx::linalg
