// NVIDIA's and AMD's GPUs as devices.
#pragma once

#include <memory>

#include "backend/cuda_hip/driver.hpp"
#include "backend/registry.hpp"

namespace phalanx::backend::cuda_hip {

/// `accelerator` is CUDA or ROCm.
[[nodiscard]] Probe probe(Accelerator accelerator);
[[nodiscard]] std::unique_ptr<Backend> open(Accelerator accelerator, int ordinal);

/// Likewise on any driver, which must outlive the result.
[[nodiscard]] std::unique_ptr<Backend> open_on(const Driver& driver, int ordinal);

}  // namespace phalanx::backend::cuda_hip
