// The programs behind panels.hpp. Each lists its parameters, where a stack stands for those of a
// `matrices::Matrices`.
#pragma once

#include <cstdint>

#include <phalanx/kernels.hpp>

namespace phalanx::kernels::matrices {

enum class Panel : std::uint8_t {
  Cholesky,    ///< a, first, info. A team for each matrix.
  Lu,          ///< a, first, pivots, their count for a matrix, info. A team for each matrix.
  Qr,          ///< a, a stack of one row for the factors. A team of at least 32 for each matrix.
  SwapRows,    ///< b, pivots, their count for a matrix, first, end, backwards. A thread for each column.
  Substitute,  ///< a, b, lower, unit. A thread for each column of b.
};

/// Traces it the first time. `team` is a power of two, or 1 where there are no teams. Thread-safe.
[[nodiscard]] const Kernel& panel_kernel(Panel panel, DType dtype, int team);

}  // namespace phalanx::kernels::matrices
