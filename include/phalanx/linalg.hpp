// Linear algebra, with the names and meanings of the Python Array API standard.
//
// An array of more than two axes is a stack of matrices. Factorizations take bool and integers as float32,
// and compute float16 and bfloat16 in float32. They start at once, and those that can throw LinAlgError also
// wait.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <phalanx/array.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/manipulation.hpp>
#include <phalanx/matmul_mode.hpp>

#pragma GCC visibility push(default)
namespace phalanx {

/// As NumPy's: leading axes broadcast, and a vector acts as one row on the left or one column on the right.
[[nodiscard]] Array matmul(const Array& a, const Array& b);

/// Sums products over the last `axes` axes of `a` and the first of `b`.
[[nodiscard]] Array tensordot(const Array& a, const Array& b, int axes = 2);
/// Likewise over the listed axes, in pairs.
[[nodiscard]] Array tensordot(const Array& a, const Array& b, const std::vector<int>& a_axes,
                              const std::vector<int>& b_axes);

/// The sum of `conj(a) * b` along `axis`. The other axes broadcast.
[[nodiscard]] Array vecdot(const Array& a, const Array& b, int axis = -1);

}  // namespace phalanx

namespace phalanx::linalg {

using phalanx::matmul;
using phalanx::matrix_transpose;
using phalanx::tensordot;
using phalanx::vecdot;

/// A matrix is singular, is not positive definite or is not finite, or an iteration did not converge.
struct LinAlgError : GpuError {
  LinAlgError(const std::string& message, int info) : GpuError(message), info(info) {}
  int info;  ///< As LAPACK's, such as the position of a zero pivot, from 1. It is 0 for NaN or an infinity.
};

[[nodiscard]] Array cross(const Array& a, const Array& b, int axis = -1);
/// Of two vectors.
[[nodiscard]] Array outer(const Array& a, const Array& b);
/// A view. A positive `offset` is above the main diagonal.
[[nodiscard]] Array diagonal(const Array& x, std::int64_t offset = 0);
[[nodiscard]] Array trace(const Array& x, std::int64_t offset = 0, std::optional<DType> dtype = {});
/// A negative `n` inverts first.
[[nodiscard]] Array matrix_power(const Array& x, std::int64_t n);

/// `ord` is any number or an infinity. 0 counts the elements that are not zero.
[[nodiscard]] Array vector_norm(const Array& x, const Axes& axes = {}, bool keepdims = false, double ord = 2);

enum class Norm : std::uint8_t { Frobenius, Nuclear };
[[nodiscard]] Array matrix_norm(const Array& x, bool keepdims = false, Norm ord = Norm::Frobenius);
/// `ord` is 1, 2 or infinity, with either sign.
[[nodiscard]] Array matrix_norm(const Array& x, bool keepdims, double ord);

/// Reads only the triangle that it returns.
[[nodiscard]] Array cholesky(const Array& x, bool upper = false);

struct LuResult {
  Array lu;      ///< U, and below it L without its diagonal of ones.
  Array pivots;  ///< int32. Row i was swapped with row `pivots[i] - 1`, for each i in turn.
};
[[nodiscard]] LuResult lu_factor(const Array& x);

// In each system, `b` is one vector or a stack of matrices, whose leading axes broadcast with those of `a`.

[[nodiscard]] Array solve(const Array& a, const Array& b);
/// Solves with what `lu_factor` made of a square matrix, or with the conjugate transpose of that matrix.
[[nodiscard]] Array lu_solve(const Array& lu, const Array& pivots, const Array& b, bool adjoint = false);
/// Reads one triangle of `a`, and if `unitriangular`, takes its diagonal as ones.
[[nodiscard]] Array solve_triangular(const Array& a, const Array& b, bool upper, bool unitriangular = false);

struct LstsqResult {
  Array solution;   ///< Of all that fit best, the shortest.
  Array residuals;  ///< The squared error of each column. Empty unless each matrix is tall and of full rank.
  Array rank;
  Array singular_values;
};
/// Singular values up to `rcond` times the largest count as zero. The default is a few roundings.
[[nodiscard]] LstsqResult lstsq(const Array& a, const Array& b, std::optional<double> rcond = {});

[[nodiscard]] Array inv(const Array& x);
[[nodiscard]] Array det(const Array& x);

struct SlogdetResult {
  Array sign;
  Array logabsdet;
};
[[nodiscard]] SlogdetResult slogdet(const Array& x);

enum class QrMode : std::uint8_t { Reduced, Complete };
struct QrResult {
  Array q;
  Array r;
};
[[nodiscard]] QrResult qr(const Array& x, QrMode mode = QrMode::Reduced);

struct SvdResult {
  Array u;
  Array s;  ///< Largest first.
  Array vh;
};
[[nodiscard]] SvdResult svd(const Array& x, bool full_matrices = true);
[[nodiscard]] Array svdvals(const Array& x);

/// Singular values up to `rtol` times the largest count as zero. `rtol` broadcasts to the leading axes. Its
/// default is the longer side of a matrix times the epsilon of the dtype that is computed in.
[[nodiscard]] Array pinv(const Array& x, const std::optional<Operand>& rtol = {});
[[nodiscard]] Array matrix_rank(const Array& x, const std::optional<Operand>& rtol = {});

struct EigResult {
  Array eigenvalues;
  Array eigenvectors;  ///< One column of length 1 for each value.
};
/// The results are complex, in no particular order.
[[nodiscard]] EigResult eig(const Array& x);
[[nodiscard]] Array eigvals(const Array& x);
/// Of a Hermitian matrix, from its lower triangle. The values are real, smallest first.
[[nodiscard]] EigResult eigh(const Array& x);
[[nodiscard]] Array eigvalsh(const Array& x);

}  // namespace phalanx::linalg
#pragma GCC visibility pop
