// Kernels that factor or solve with a few columns of each matrix of a stack, in place. The stacks are views
// of stored arrays, with no negative stride. `first` is where the panel lies on the diagonal of the whole
// matrix.
#pragma once

#include <cstdint>

#include "ops/linalg/factors.hpp"

namespace phalanx::linalg::panels {

/// The most columns of a panel.
inline constexpr std::int64_t kWidth = 32;

/// These two set `info` at a matrix's first fault.
void cholesky(const Array& a, std::int64_t first, const Array& info);
void lu(const Array& a, std::int64_t first, const Array& pivots, const Array& info);

/// One group takes a panel, so a tall one must be narrow.
[[nodiscard]] std::int64_t widest_qr(std::int64_t rows);
void qr(const Array& a, std::int64_t first, const Array& factors);

/// Makes the swaps from `first` up to `end` in `b`, which has all the rows, and any number of columns.
void swap_rows(const Array& b, const Array& pivots, std::int64_t first, std::int64_t end, bool backwards);

/// `a` is square. `b` has any number of columns.
void substitute(const Array& a, Triangle triangle, const Array& b);

}  // namespace phalanx::linalg::panels
