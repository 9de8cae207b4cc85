#include "backend/cuda_hip/amd.hpp"
#include "backend/solver.hpp"

namespace phalanx::backend::cuda_hip {

std::unique_ptr<Solver> load_hipsolver(const Queue& /*queue*/) { return nullptr; }

}  // namespace phalanx::backend::cuda_hip
