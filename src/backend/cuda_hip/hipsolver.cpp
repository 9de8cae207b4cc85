// Factorizations by hipSOLVER.
#include "backend/cuda_hip/amd.hpp"
#include "backend/cuda_hip/dense_solver.hpp"
#include "backend/cuda_hip/rocblas.hpp"

namespace phalanx::backend::cuda_hip {

std::unique_ptr<Solver> load_hipsolver(const Queue& queue) {
  const char* name = hip_major(queue.driver().release()) == 6 ? "libhipsolver.so.0" : "libhipsolver.so.1";
  const core::Library library(rocm_search("PHALANX_HIPSOLVER_LIBRARY", {name}));
  Function<int(void**)> create;
  create.bind(library, "hipsolverDnCreate");
  if (lacks_kernels(create.file(), architecture_of(queue.driver(), queue.ordinal()))) return nullptr;
  return std::make_unique<DenseSolver>(queue, Symbols{library, "hipsolverDn"},
                                       Symbols{open_hipblas(queue.driver().release()), "hipblas"},
                                       kHipsolverCodes);
}

}  // namespace phalanx::backend::cuda_hip
