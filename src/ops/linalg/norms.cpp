// Norms of vectors and of matrices.
#include <cmath>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/linalg.hpp>
#include <phalanx/reductions.hpp>

#include "core/dtypes.hpp"
#include "core/shapes.hpp"
#include "ops/complex.hpp"
#include "ops/linalg/spectral.hpp"
#include "ops/operands.hpp"

namespace phalanx::linalg {
namespace {

Array wide_and_inexact(const Array& x) { return astype(x, core::widened(ops::inexact(x.dtype())), false); }

Array rounded(const Array& norm, const Array& x) {
  return astype(norm, core::real_dtype(ops::inexact(x.dtype())), false);
}

/// Of numbers that are not negative, so the largest of none is 0.
Array extreme(const Array& sizes, const Axes& axes, bool keepdims, bool largest) {
  if (!largest) return min(sizes, axes, keepdims);
  return sizes.size() == 0 ? sum(sizes, axes, keepdims) : max(sizes, axes, keepdims);
}

Array p_norm(const Array& x, const Axes& axes, bool keepdims, double p) {
  if (p == 2) return sqrt(sum(ops::squared_magnitude(x), axes, keepdims));
  if (p == 0) return sum(x != 0, axes, keepdims);
  if (p == 1) return sum(abs(x), axes, keepdims);
  if (std::isinf(p)) return extreme(abs(x), axes, keepdims, p > 0);
  return pow(sum(pow(abs(x), p), axes, keepdims), 1 / p);
}

/// Finishes a norm that has one value for each matrix of `x`.
Array shaped(const Array& norm, const Array& x, bool keepdims) {
  return reshape(rounded(norm, x), keepdims ? core::joined(leading(x), {1, 1}) : leading(x));
}

Array singular_values(const Array& x) { return singular_decomposition({"matrix_norm", x}, Vectors::None).s; }

}  // namespace

Array vector_norm(const Array& x, const Axes& axes, bool keepdims, double ord) {
  if (std::isnan(ord)) throw ValueError("vector_norm: ord is NaN");
  (void)core::axis_mask("vector_norm", axes, x.shape().size());
  return rounded(p_norm(wide_and_inexact(x), axes, keepdims, ord), x);
}

Array matrix_norm(const Array& x, bool keepdims, Norm ord) {
  check_matrix("matrix_norm", x);
  return shaped(
      ord == Norm::Nuclear ? sum(singular_values(x), -1) : p_norm(wide_and_inexact(x), {-2, -1}, false, 2), x,
      keepdims);
}

Array matrix_norm(const Array& x, bool keepdims, double ord) {
  check_matrix("matrix_norm", x);
  const double p = std::abs(ord);
  if (p != 1 && p != 2 && !std::isinf(p)) {
    throw ValueError(
        fmt::format("matrix_norm: ord is {}; it can be 1, 2 or infinity with either sign, or the "
                    "Frobenius or nuclear norm",
                    ord));
  }
  const Array sizes = p == 2 ? singular_values(x) : sum(abs(wide_and_inexact(x)), p == 1 ? -2 : -1);
  return shaped(extreme(sizes, -1, false, ord > 0), x, keepdims);
}

}  // namespace phalanx::linalg
