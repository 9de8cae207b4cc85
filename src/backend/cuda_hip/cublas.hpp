// Matrix products with cuBLASLt.
#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "backend/cuda_hip/driver.hpp"

namespace phalanx::backend::cuda {

/// Null if cuBLASLt is not installed. Throws BlasError if it does not start.
[[nodiscard]] std::unique_ptr<Blas> load_cublas(const Queue& queue);

}  // namespace phalanx::backend::cuda
