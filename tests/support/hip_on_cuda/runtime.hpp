// A library that exports the names of HIP, hipRTC and hipBLAS, and does their work with CUDA, NVRTC and
// cuBLAS. With it, an NVIDIA card runs the ROCm backend's host code and its dialect of kernels.
#pragma once

#include <functional>

#include "backend/cuda_hip/driver.hpp"
#include "support/export.hpp"

namespace phalanx::testing::hip_on_cuda {

using namespace backend::cuda_hip;

/// Throws if it does not start.
const Driver& cuda();

/// Runs `call` in the context of the thread's HIP device. Gives its status, or that of an exception.
int on_device(const std::function<int()>& call) noexcept;

}  // namespace phalanx::testing::hip_on_cuda
