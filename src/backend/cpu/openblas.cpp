#include "backend/cpu/openblas.hpp"

#include "core/library.hpp"
#include "core/system.hpp"

namespace phalanx::backend::cpu {
namespace {

// From the CBLAS standard.
constexpr int kRowMajor = 101;
constexpr int kPlain = 111;
constexpr int kTransposed = 112;

template <class T>
using GemmFunction = void(int order, int a_form, int b_form, int m, int n, int k, T alpha, const T* a,
                          int lda, const T* b, int ldb, T beta, T* c, int ldc);

core::LibrarySearch search() {
  constexpr const char* kVariable = "PHALANX_OPENBLAS_LIBRARY";
  // Every Mac has Accelerate, which follows CBLAS too.
  if (core::kMacOs)
    return {kVariable, {"/System/Library/Frameworks/Accelerate.framework/Accelerate"}, {}, {}};
  return {kVariable, {"libopenblas.so.0", "libopenblas.so"}, {}, {}};
}

class OpenBlas final : public Blas {
 public:
  explicit OpenBlas(int threads) {
    const core::Library library(search());
    library.bind(sgemm_, "cblas_sgemm");
    library.bind(dgemm_, "cblas_dgemm");
    constexpr const char* kSetThreads = "openblas_set_num_threads";
    is_accelerate_ = core::kMacOs && !library.has(kSetThreads);
    if (is_accelerate_) return;
    void (*set_threads)(int) = nullptr;
    library.bind(set_threads, kSetThreads);
    set_threads(threads);
  }

  [[nodiscard]] const char* name() const override { return is_accelerate_ ? "Accelerate" : "OpenBLAS"; }
  [[nodiscard]] std::size_t wanted_workspace(const Gemm& /*gemm*/) const override { return 0; }

  void multiply(const Gemm& gemm, Handle /*workspace*/, std::size_t /*workspace_bytes*/) override {
    if (gemm.dtype == DType::Float32) return call(sgemm_, gemm);
    call(dgemm_, gemm);
  }

 private:
  template <class T>
  static void call(GemmFunction<T>* function, const Gemm& g) {
    const auto form = [](const Gemm::Matrix& matrix) { return matrix.transposed ? kTransposed : kPlain; };
    for (std::int64_t i = 0; i < g.batch; ++i) {
      const auto start = [&](const Gemm::Matrix& matrix) {
        return static_cast<const T*>(matrix.memory) + matrix.offset + (i * matrix.batch_stride);
      };
      function(kRowMajor, form(g.a), form(g.b), static_cast<int>(g.m), static_cast<int>(g.n),
               static_cast<int>(g.k), 1, start(g.a), static_cast<int>(g.a.leading), start(g.b),
               static_cast<int>(g.b.leading), 0, static_cast<T*>(g.c) + (i * g.m * g.n),
               static_cast<int>(g.n));
    }
  }

  bool is_accelerate_ = false;
  GemmFunction<float>* sgemm_ = nullptr;
  GemmFunction<double>* dgemm_ = nullptr;
};

}  // namespace

std::unique_ptr<Blas> load_openblas(int threads) {
  try {
    return std::make_unique<OpenBlas>(threads);
  } catch (const core::LibraryError&) {
    return nullptr;
  }
}

}  // namespace phalanx::backend::cpu
