// Factorizations for any device. Each halves its matrices until a kernel of panels.hpp can take a part, so
// nearly all the arithmetic is in `matmul`. Stacks are stored, have elements, and have no negative stride.
#pragma once

#include "ops/linalg/factors.hpp"

namespace phalanx::linalg::blocked {

/// `info` starts as zeros.
void cholesky(const Array& a, const Array& info);
void lu(const Array& a, const Array& pivots, const Array& info);

void substitute(const Array& a, Triangle triangle, const Array& b);
void substitute_lu(const Array& lu, const Array& pivots, const Array& b, bool transposed);

/// Overwrites `a` with R and the reflectors, and `factors` with theirs, as LAPACK does.
void qr(const Array& a, const Array& factors);
/// Turns `q` from the first columns of the identity into those of Q.
void form_q(const Array& packed, const Array& factors, const Array& q);

}  // namespace phalanx::linalg::blocked
