// Factorizations by LAPACK.
#pragma once

#include <memory>

#include "backend/cpu/workers.hpp"
#include "backend/solver.hpp"

namespace phalanx::backend::cpu {

/// Null if OpenBLAS is not installed, or was built without LAPACK.
[[nodiscard]] std::unique_ptr<Solver> load_lapack(Workers& workers);

}  // namespace phalanx::backend::cpu
