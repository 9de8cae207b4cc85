#include "backend/cuda_hip/nvidia.hpp"
#include "backend/fft.hpp"

namespace phalanx::backend::cuda_hip {

std::unique_ptr<Fft> load_cufft(const Queue& /*queue*/) { return nullptr; }

}  // namespace phalanx::backend::cuda_hip
