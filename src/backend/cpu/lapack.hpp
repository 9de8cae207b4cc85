// Factorizations by LAPACK.
#pragma once

#include <memory>

#include "backend/cpu/workers.hpp"
#include "backend/solver.hpp"

namespace phalanx::backend::cpu {

[[nodiscard]] std::unique_ptr<Solver> load_lapack(Workers& workers);

}  // namespace phalanx::backend::cpu
