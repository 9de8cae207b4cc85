// hipBLAS. PHALANX_TEST_CUBLAS_LIBRARY can name the cuBLAS to use.
#include <tuple>

#include "backend/cuda_hip/blas_api.hpp"
#include "backend/cuda_hip/nvidia.hpp"
#include "support/hip_on_cuda/cublas_api.hpp"
#include "support/hip_on_cuda/runtime.hpp"

namespace phalanx::testing::hip_on_cuda {
namespace {

constexpr int kAnyMethod = -1;  // CUBLAS_GEMM_DEFAULT

const HipblasApi& cublas() {
  static const HipblasApi loaded = [] {
    const core::Library library(
        toolkit_search("PHALANX_TEST_CUBLAS_LIBRARY", "cublas", "cublas", cuda().release()));
    HipblasApi api;
    PHALANX_CUBLAS_FUNCTIONS(PHALANX_BIND)
    api.typed.bind(library, "cublasGemmStridedBatchedEx");
    return api;
  }();
  return loaded;
}

/// cuBLAS numbers the forms of a matrix from 0.
const HipblasApi& hipblas() {
  static const HipblasApi api = [] {
    HipblasApi made = cublas();
    made.float32.address = [](void* handle, int a, int b, auto... rest) {
      return cublas().float32(handle, a - kHipPlain, b - kHipPlain, rest...);
    };
    made.float64.address = [](void* handle, int a, int b, auto... rest) {
      return cublas().float64(handle, a - kHipPlain, b - kHipPlain, rest...);
    };
    made.typed.address = [](void* handle, int form_a, int form_b, auto... rest) {
      std::tuple arguments{handle, form_a - kHipPlain, form_b - kHipPlain, rest...};
      constexpr std::size_t kLast = std::tuple_size_v<decltype(arguments)> - 1;
      int& compute = std::get<kLast - 1>(arguments);
      compute = compute == kHipFloat32 ? kComputeFloat32 : kComputeFloat64;
      std::get<kLast>(arguments) = kAnyMethod;
      return std::apply(cublas().typed, arguments);
    };
    return made;
  }();
  return api;
}

}  // namespace

#define PHALANX_ROW(name, symbol, parameters) \
  PHALANX_EXPORT(symbol, parameters,          \
                 [](auto... given) { return on_device([&] { return hipblas().name(given...); }); })
PHALANX_HIPBLAS_FUNCTIONS(PHALANX_ROW)
#define PHALANX_BOTH_NAMES(name, symbol, parameters) \
  PHALANX_ROW(name, symbol, parameters) PHALANX_ROW(name, symbol##_v2, parameters)
PHALANX_HIPBLAS_TYPED_FUNCTIONS(PHALANX_BOTH_NAMES)
#undef PHALANX_BOTH_NAMES
#undef PHALANX_ROW

}  // namespace phalanx::testing::hip_on_cuda
