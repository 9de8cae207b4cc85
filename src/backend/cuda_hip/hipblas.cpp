// Matrix products with hipBLAS.
#include <algorithm>

#include "backend/cuda_hip/amd.hpp"
#include "backend/cuda_hip/blas_api.hpp"
#include "core/settings.hpp"

namespace phalanx::backend::cuda_hip {
namespace {

namespace fs = std::filesystem;

class Hipblas final : public Blas {
 public:
  Hipblas(const Queue& queue, const HipblasApi& api) : queue_(queue), api_(api) {
    const Current current = queue.enter();
    call_blas(api_.create, &handle_);
    call_blas(api_.set_stream, handle_, queue.stream());
    // With atomics, the last bits would change from run to run.
    call_blas(api_.set_atomics, handle_, kHipNoAtomics);
  }

  [[nodiscard]] const char* name() const override { return "hipBLAS"; }

  // The library keeps a workspace of its own.
  [[nodiscard]] std::size_t wanted_workspace(const Gemm& /*gemm*/) const override { return 0; }

  void multiply(const Gemm& gemm, Handle /*workspace*/, std::size_t /*workspace_bytes*/) override {
    const Current current = queue_.enter();
    if (gemm.dtype == DType::Float32) {
      multiply_with<float>(api_.float32, gemm);
    } else {
      multiply_with<double>(api_.float64, gemm);
    }
  }

 private:
  // The library is column-major, so it sees transposes. That of `a b` is their product in the other order.
  template <class T, class Product>
  void multiply_with(const Product& product, const Gemm& g) const {
    const T one = 1;
    const T zero = 0;
    const auto form = [](const Gemm::Matrix& m) { return m.transposed ? kHipTransposed : kHipPlain; };
    const auto narrow = [](std::int64_t extent) { return static_cast<int>(extent); };
    for (std::int64_t first = 0; first < g.batch; first += kMaxBatch) {
      const auto start = [&](const Gemm::Matrix& m) {
        return static_cast<const T*>(m.memory) + m.offset + (first * m.batch_stride);
      };
      call_blas(product, handle_, form(g.b), form(g.a), narrow(g.n), narrow(g.m), narrow(g.k), &one,
                start(g.b), narrow(g.b.leading), g.b.batch_stride, start(g.a), narrow(g.a.leading),
                g.a.batch_stride, &zero, static_cast<T*>(g.c) + (first * g.m * g.n), narrow(g.n), g.m * g.n,
                narrow(std::min(kMaxBatch, g.batch - first)));
    }
  }

  const Queue& queue_;
  HipblasApi api_;
  void* handle_ = nullptr;
};

/// rocBLAS, which does the work, aborts the process if its folder of kernels has none for the device.
bool lacks_kernels(const fs::path& hipblas, const std::string& architecture) {
  const fs::path folder =
      core::environment("ROCBLAS_TENSILE_LIBPATH").value_or(hipblas.parent_path() / "rocblas");
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink, error);
  if (error) return false;  // It keeps them somewhere else.
  for (; !error && entry != fs::end(entry); entry.increment(error)) {
    if (entry->path().filename().string().find(architecture) != std::string::npos) return false;
  }
  return true;
}

}  // namespace

std::unique_ptr<Blas> load_hipblas(const Queue& queue) {
  queue.driver().refuse_fork();
  const char* name = hip_major(queue.driver().release()) == 6 ? "libhipblas.so.2" : "libhipblas.so.3";
  const core::Library library(rocm_search("PHALANX_HIPBLAS_LIBRARY", {name}));
  HipblasApi api;
  PHALANX_HIPBLAS_FUNCTIONS(PHALANX_BIND)
  if (lacks_kernels(api.create.file(), architecture_of(queue.driver(), queue.ordinal()))) return nullptr;
  return std::make_unique<Hipblas>(queue, api);
}

}  // namespace phalanx::backend::cuda_hip
