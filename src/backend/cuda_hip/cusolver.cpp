// Factorizations by cuSOLVER.
#include <string>
#include <vector>

#include "backend/cuda_hip/blas_api.hpp"
#include "backend/cuda_hip/dense_solver.hpp"
#include "backend/cuda_hip/nvidia.hpp"

namespace phalanx::backend::cuda_hip {
namespace {

class Cusolver final : public DenseSolver {
 public:
  /// `library` links cuBLAS, so it leads to the symbols of that too.
  Cusolver(const Queue& queue, const core::Library& library, const CusolverApi& api)
      : DenseSolver(queue, {library, "cusolverDn"}, {library, "cublas", "_v2"}, kCusolverCodes), api_(api) {
    const Current current = queue.enter();
    call_blas(api_.options_create, &options_);
  }

  [[nodiscard]] bool has(Routine routine) const override {
    return routine == Routine::Eig ? static_cast<bool>(api_.eig) : DenseSolver::has(routine);
  }

 private:
  std::size_t ask(const Problem& p) override {
    std::size_t on_device = 0;
    std::size_t on_host = 0;
    if (!call(p, api_.cholesky_size, api_.eig_size, &on_device, &on_host)) return DenseSolver::ask(p);
    if (on_host > host_workspace_.size()) host_workspace_.resize(on_host);
    return on_device;
  }

  void start(const Problem& p, void* workspace, std::size_t bytes) override {
    if (!call(p, api_.cholesky, api_.eig, workspace, bytes, host_workspace_.data(), host_workspace_.size(),
              p.info.data))
      DenseSolver::start(p, workspace, bytes);
  }

  /// Calls the function for the routine with its operands and then `rest`. False if it is neither.
  template <class Cholesky, class Eig, class... Rest>
  bool call(const Problem& p, const Cholesky& cholesky, const Eig& eig, Rest... rest) {
    const int type = type_code(p.dtype);
    if (p.routine == Routine::Cholesky) {
      call_blas(cholesky, handle(), options_, kCusolverCodes.lower, p.n, type, p.a.data, p.n, type, rest...);
    } else if (p.routine == Routine::Eig) {
      call_blas(eig, handle(), options_, kCusolverCodes.only_values, job(p), p.n, type, p.a.data, p.n,
                type_code(core::complex_dtype(p.dtype)), p.values.data, type, p.b.data, p.n, type, p.b.data,
                p.n, type, rest...);
    } else {
      return false;
    }
    return true;
  }

  CusolverApi api_;
  void* options_ = nullptr;
  std::vector<std::byte> host_workspace_;
};

}  // namespace

std::unique_ptr<Solver> load_cusolver(const Queue& queue) {
  const core::Library library(
      lagging_search("PHALANX_CUSOLVER_LIBRARY", "cusolver", queue.driver().release()));
  CusolverApi api;
  PHALANX_CUSOLVER_FUNCTIONS(PHALANX_BIND)
  if (library.has("cusolverDnXgeev")) {
    PHALANX_NEWER_CUSOLVER_FUNCTIONS(PHALANX_BIND)
  }
  return std::make_unique<Cusolver>(queue, library, api);
}

}  // namespace phalanx::backend::cuda_hip
