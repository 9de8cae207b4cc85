#include "backend/cpu/openblas.hpp"

#include <algorithm>
#include <complex>
#include <limits>
#include <mutex>

#include "core/dtypes.hpp"
#include "core/fork_guard.hpp"
#include "core/system.hpp"

namespace phalanx::backend::cpu {
namespace {

// From the CBLAS standard.
constexpr int kRowMajor = 101;
constexpr int kPlain = 111;
constexpr int kTransposed = 112;

constexpr const char* kSetThreads = "openblas_set_num_threads";

template <class Function>
Function* bound_if_there(const core::Library& library, const std::string& name) {
  Function* function = nullptr;
  if (library.has(name.c_str())) library.bind(function, name.c_str());
  return function;
}

/// Complex factors are passed by address.
template <class T, class Factor>
using GemmFunction = void(int order, int a_form, int b_form, int m, int n, int k, Factor alpha, const T* a,
                          int lda, const T* b, int ldb, Factor beta, T* c, int ldc);

core::LibrarySearch openblas_search() {
  constexpr const char* kVariable = "PHALANX_OPENBLAS_LIBRARY";
  // Every Mac has Accelerate, which follows CBLAS too.
  if (core::kMacOs)
    return {kVariable, {"/System/Library/Frameworks/Accelerate.framework/Accelerate"}, {}, {}};
  // Not NumPy's copy: it counts in 64 bits, and setting its threads would set NumPy's too.
  return {kVariable,
          {"libscipy_openblas.so", "libopenblas.so.0", "libopenblas.so"},
          {"scipy_openblas32/lib"},
          {}};
}

class OpenBlas final : public Blas {
 public:
  OpenBlas(const core::Library& library, Blas& thin)
      : thin_(thin), is_accelerate_(core::kMacOs && !library.has(blas_symbol(library, kSetThreads).c_str())) {
    library.bind(sgemm_, blas_symbol(library, "cblas_sgemm").c_str());
    library.bind(dgemm_, blas_symbol(library, "cblas_dgemm").c_str());
    library.bind(cgemm_, blas_symbol(library, "cblas_cgemm").c_str());
    library.bind(zgemm_, blas_symbol(library, "cblas_zgemm").c_str());
  }

  [[nodiscard]] const char* name() const override { return is_accelerate_ ? "Accelerate" : "OpenBLAS"; }
  [[nodiscard]] std::size_t wanted_workspace(const Gemm& gemm) const override {
    return passes_on(gemm) ? thin_.wanted_workspace(gemm) : 0;
  }
  [[nodiscard]] bool needs_workspace(const Gemm& gemm) const override { return passes_on(gemm); }

  void multiply(const Gemm& gemm, Handle workspace, std::size_t workspace_bytes) override {
    if (passes_on(gemm)) return thin_.multiply(gemm, workspace, workspace_bytes);
    switch (gemm.dtype) {
      case DType::Float32: return call(sgemm_, gemm, 1.0F, 0.0F);
      case DType::Float64: return call(dgemm_, gemm, 1.0, 0.0);
      case DType::Complex64: return call_complex(cgemm_, gemm);
      default: return call_complex(zgemm_, gemm);
    }
  }

 private:
  /// The library would copy the large operand into panels, and use threads that compete with ours.
  static bool passes_on(const Gemm& gemm) {
    return !core::is_complex(gemm.dtype) && std::min(gemm.m, gemm.n) < 4;
  }

  template <class T>
  static void call_complex(GemmFunction<T, const T*>* function, const Gemm& g) {
    const T one = 1;
    const T zero = 0;
    call(function, g, &one, &zero);
  }

  template <class T, class Factor>
  static void call(GemmFunction<T, Factor>* function, const Gemm& g, Factor one, Factor zero) {
    const auto form = [](const Gemm::Matrix& matrix) { return matrix.transposed ? kTransposed : kPlain; };
    for (std::int64_t i = 0; i < g.batch; ++i) {
      const auto start = [&](const Gemm::Matrix& matrix) {
        return static_cast<const T*>(matrix.memory) + matrix.offset + (i * matrix.batch_stride);
      };
      function(kRowMajor, form(g.a), form(g.b), static_cast<int>(g.m), static_cast<int>(g.n),
               static_cast<int>(g.k), one, start(g.a), static_cast<int>(g.a.leading), start(g.b),
               static_cast<int>(g.b.leading), zero, static_cast<T*>(g.c) + (i * g.m * g.n),
               static_cast<int>(g.n));
    }
  }

  Blas& thin_;
  bool is_accelerate_;
  GemmFunction<float, float>* sgemm_ = nullptr;
  GemmFunction<double, double>* dgemm_ = nullptr;
  GemmFunction<std::complex<float>, const std::complex<float>*>* cgemm_ = nullptr;
  GemmFunction<std::complex<double>, const std::complex<double>*>* zgemm_ = nullptr;
};

}  // namespace

core::Library open_openblas(int threads) {
  core::Library library(openblas_search());
  // Before a fork it ends its threads, and a call that is under way would wait for them for ever.
  static std::once_flag guarded;
  std::call_once(guarded, core::renew_fork_guard);
  set_blas_threads(library, threads);
  return library;
}

std::string blas_symbol(const core::Library& library, const std::string& name) {
  std::string prefixed = "scipy_" + name;
  return library.has(prefixed.c_str()) ? prefixed : name;
}

void set_blas_threads(const core::Library& library, int threads) {
  static const auto kSetter = bound_if_there<void(int)>(library, blas_symbol(library, kSetThreads));
  // A build on OpenMP waits for ever if it counts on more threads than OpenMP gives it.
  static const int kMost = [&] {
    const auto team = bound_if_there<int()>(library, "omp_get_max_threads");
    return team != nullptr ? team() : std::numeric_limits<int>::max();
  }();
  if (kSetter != nullptr) kSetter(std::min(threads, kMost));
}

std::unique_ptr<Blas> load_openblas(int threads, Blas& thin) {
  try {
    return std::make_unique<OpenBlas>(open_openblas(threads), thin);
  } catch (const core::LibraryError&) {
    return nullptr;
  }
}

}  // namespace phalanx::backend::cpu
