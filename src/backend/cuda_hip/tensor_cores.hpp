// Products of float32 matrices on NVIDIA's tensor cores.
#pragma once

#include <memory>

#include "backend/cuda_hip/queue.hpp"
#include "backend/split_product.hpp"

namespace phalanx::backend::cuda_hip {

/// Null unless the device is a Hopper.
[[nodiscard]] std::unique_ptr<SplitProduct> tensor_core_product(Backend& backend, const Queue& queue);

}  // namespace phalanx::backend::cuda_hip
