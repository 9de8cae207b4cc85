// Cholesky, LU and QR on stacks, by the device's library where that suits, and else by our kernels. Matrices
// that are overwritten come from `working_copy`. Nothing here waits, and any stack may be empty.
#pragma once

#include <string_view>

#include <phalanx/linalg.hpp>

namespace phalanx::linalg {

/// Overwrites the lower triangles with their factors, and spoils the rest. Gives `info`.
[[nodiscard]] Array factor_cholesky(std::string_view op, const Array& a);

struct Pivoting {
  Array pivots;
  Array info;
};
/// Overwrites `a` with L and U.
[[nodiscard]] Pivoting factor_lu(std::string_view op, const Array& a);

/// Overwrites `b` with the solution for the factored matrix, or for its transpose.
void substitute_lu(std::string_view op, const Array& lu, const Array& pivots, const Array& b,
                   bool transposed);

/// The solution for the factored matrix, in a working copy of `b`.
[[nodiscard]] Array solve_lu(std::string_view op, const Array& lu, const Array& pivots, const Array& b);

struct Triangle {
  bool lower = false;
  bool unit = false;  ///< The diagonal is taken as ones.
};
/// Overwrites `b` with the solution.
void substitute(std::string_view op, const Array& a, Triangle triangle, const Array& b);

/// Q has so many columns, and R so many rows: the shorter side of `a`, or its rows.
[[nodiscard]] QrResult factor_qr(std::string_view op, const Array& a, std::int64_t width);

}  // namespace phalanx::linalg
