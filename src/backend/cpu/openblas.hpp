// Matrix products on the CPU.
#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace phalanx::backend::cpu {

/// Null if OpenBLAS is not installed.
[[nodiscard]] std::unique_ptr<Blas> load_openblas(int threads);

}  // namespace phalanx::backend::cpu
