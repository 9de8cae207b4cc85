// Matrix products with hipBLAS.
#include <algorithm>

#include "backend/cuda_hip/amd.hpp"
#include "backend/cuda_hip/blas_api.hpp"
#include "backend/cuda_hip/rocblas.hpp"
#include "core/settings.hpp"

namespace phalanx::backend::cuda_hip {
namespace {

namespace fs = std::filesystem;

class Hipblas final : public Blas {
 public:
  Hipblas(const Queue& queue, const HipblasApi& api) : queue_(queue), api_(api) {
    const Current current = queue.enter();
    call_blas(api_.create, &handle_);
    call_blas(api_.set_stream, handle_, queue.main_stream());
    // With atomics, the last bits would change from run to run.
    call_blas(api_.set_atomics, handle_, kHipNoAtomics);
  }

  [[nodiscard]] const char* name() const override { return "hipBLAS"; }

  [[nodiscard]] bool takes(DType dtype) const override {
    return api_.typed || dtype == DType::Float32 || dtype == DType::Float64;
  }

  // The library keeps a workspace of its own.
  [[nodiscard]] std::size_t wanted_workspace(const Gemm& /*gemm*/) const override { return 0; }

  void multiply(const Gemm& gemm, Handle /*workspace*/, std::size_t /*workspace_bytes*/) override {
    const Current current = queue_.enter();
    const Following following(*this);
    for (std::int64_t first = 0; first < gemm.batch; first += kMaxBatch)
      multiply_some(gemm, first, static_cast<int>(std::min(kMaxBatch, gemm.batch - first)));
  }

 private:
  /// Lends the library the stream of a capture, which may not outlive that capture.
  class Following {
   public:
    explicit Following(const Hipblas& blas) : blas_(blas) {
      if (blas.queue_.is_diverted()) call_blas(blas.api_.set_stream, blas.handle_, blas.queue_.stream());
    }
    ~Following() {
      if (blas_.queue_.is_diverted()) blas_.api_.set_stream(blas_.handle_, blas_.queue_.main_stream());
    }
    Following(const Following&) = delete;
    Following& operator=(const Following&) = delete;

   private:
    const Hipblas& blas_;
  };

  // The library is column-major, so it sees transposes. That of `a b` is their product in the other order.
  void multiply_some(const Gemm& g, std::int64_t first, int batch) const {
    struct Operand {
      int form;
      void* data;
      int leading;
      std::int64_t stride;
    };
    const auto describe = [&](const Gemm::Matrix& x) {
      const auto start = static_cast<std::size_t>(x.offset + (first * x.batch_stride)) * itemsize(g.dtype);
      return Operand{x.transposed ? kHipTransposed : kHipPlain, static_cast<std::byte*>(x.memory) + start,
                     static_cast<int>(x.leading), x.batch_stride};
    };
    const Operand a = describe(g.b);
    const Operand b = describe(g.a);
    const Operand c = describe({g.c, 0, g.n, false, g.m * g.n});
    const auto start = [&](const auto& product, auto... rest) {
      call_blas(product, handle_, a.form, b.form, static_cast<int>(g.n), static_cast<int>(g.m),
                static_cast<int>(g.k), rest...);
    };
    const auto plain = [&]<class T>(const auto& product, const T& one, const T& zero) {
      start(product, &one, static_cast<T*>(a.data), a.leading, a.stride, static_cast<T*>(b.data), b.leading,
            b.stride, &zero, static_cast<T*>(c.data), c.leading, c.stride, batch);
    };
    if (g.dtype == DType::Float32) return plain(api_.float32, 1.0F, 0.0F);
    if (g.dtype == DType::Float64) return plain(api_.float64, 1.0, 0.0);
    const Factors factors(g.dtype);
    const int type = type_code(g.dtype);
    start(api_.typed, &factors.one, a.data, type, a.leading, a.stride, b.data, type, b.leading, b.stride,
          &factors.zero, c.data, type, c.leading, c.stride, batch,
          g.dtype == DType::Complex128 ? kHipFloat64 : kHipFloat32, kHipAnyMethod);
  }

  const Queue& queue_;
  HipblasApi api_;
  void* handle_ = nullptr;
};

}  // namespace

core::Library open_hipblas(int release) {
  return core::Library(rocm_search("PHALANX_HIPBLAS_LIBRARY",
                                   {hip_major(release) == 6 ? "libhipblas.so.2" : "libhipblas.so.3"}));
}

bool lacks_kernels(const fs::path& library, const std::string& architecture) {
  const fs::path folder =
      core::environment("ROCBLAS_TENSILE_LIBPATH").value_or(library.parent_path() / "rocblas");
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink, error);
  if (error) return false;  // It keeps them somewhere else.
  for (; !error && entry != fs::end(entry); entry.increment(error)) {
    if (entry->path().filename().string().find(architecture) != std::string::npos) return false;
  }
  return true;
}

std::unique_ptr<Blas> load_hipblas(const Queue& queue) {
  const bool is_old = hip_major(queue.driver().release()) == 6;
  const core::Library library = open_hipblas(queue.driver().release());
  HipblasApi api;
  PHALANX_HIPBLAS_FUNCTIONS(PHALANX_BIND)
  const char* typed = is_old ? "hipblasGemmStridedBatchedEx_v2" : "hipblasGemmStridedBatchedEx";
  if (library.has(typed)) api.typed.bind(library, typed);
  if (lacks_kernels(api.create.file(), architecture_of(queue.driver(), queue.ordinal()))) return nullptr;
  return std::make_unique<Hipblas>(queue, api);
}

}  // namespace phalanx::backend::cuda_hip
