#include "backend/cuda_hip/nvidia.hpp"
#include "backend/solver.hpp"

namespace phalanx::backend::cuda_hip {

std::unique_ptr<Solver> load_cusolver(const Queue& /*queue*/) { return nullptr; }

}  // namespace phalanx::backend::cuda_hip
