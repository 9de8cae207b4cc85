// Reaches other processes through the driver's IPC, and through NCCL or RCCL.
#pragma once

#include <memory>

#include "backend/cuda_hip/queue.hpp"
#include "backend/peers.hpp"

namespace phalanx::backend::cuda_hip {

/// It makes no call of the driver yet. What it gives out needs it, and `queue`.
[[nodiscard]] std::unique_ptr<Peers> vendor_peers(const Queue& queue);

}  // namespace phalanx::backend::cuda_hip
