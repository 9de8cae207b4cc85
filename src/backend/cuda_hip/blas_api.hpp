// Our own declarations of cuBLASLt and hipBLAS, in the manner of api.hpp.
#pragma once

#include <phalanx/errors.hpp>

#include "backend/cuda_hip/api.hpp"
#include "core/dtypes.hpp"

// Columns: our name, the symbol, the parameters.
// clang-format off
#define PHALANX_CUBLASLT_FUNCTIONS(X)                                                                        \
  X(create,             cublasLtCreate,                       (void**))                                      \
  X(product_create,     cublasLtMatmulDescCreate,             (void**, int, int))                            \
  X(product_set,        cublasLtMatmulDescSetAttribute,       (void*, int, const void*, std::size_t))        \
  X(product_destroy,    cublasLtMatmulDescDestroy,            (void*))                                       \
  X(layout_create,      cublasLtMatrixLayoutCreate,           (void**, int, std::uint64_t, std::uint64_t,    \
                                                               std::int64_t))                                \
  X(layout_set,         cublasLtMatrixLayoutSetAttribute,     (void*, int, const void*, std::size_t))        \
  X(layout_destroy,     cublasLtMatrixLayoutDestroy,          (void*))                                       \
  X(preference_create,  cublasLtMatmulPreferenceCreate,       (void**))                                      \
  X(preference_set,     cublasLtMatmulPreferenceSetAttribute, (void*, int, const void*, std::size_t))        \
  X(preference_destroy, cublasLtMatmulPreferenceDestroy,      (void*))                                       \
  X(heuristic,          cublasLtMatmulAlgoGetHeuristic,       (void*, void*, void*, void*, void*, void*,     \
                                                               void*, int, void*, int*))                     \
  X(matmul,             cublasLtMatmul,                       (void*, void*, const void*, const void*,       \
                                                               void*, const void*, void*, const void*,       \
                                                               const void*, void*, void*, void*,             \
                                                               const void*, void*, std::size_t, void*))

#define PHALANX_HIPBLAS_FUNCTIONS(X)                                                                        \
  X(create,      hipblasCreate,              (void**))                                                      \
  X(set_stream,  hipblasSetStream,           (void*, void*))                                                \
  X(set_atomics, hipblasSetAtomicsMode,      (void*, int))                                                  \
  X(float32,     hipblasSgemmStridedBatched, (void*, int, int, int, int, int, const float*, const float*,   \
                                              int, std::int64_t, const float*, int, std::int64_t,           \
                                              const float*, float*, int, std::int64_t, int))                \
  X(float64,     hipblasDgemmStridedBatched, (void*, int, int, int, int, int, const double*, const double*, \
                                              int, std::int64_t, const double*, int, std::int64_t,          \
                                              const double*, double*, int, std::int64_t, int))

// For the other dtypes. In hipBLAS 2, the symbol with these parameters ends in _v2.
#define PHALANX_HIPBLAS_TYPED_FUNCTIONS(X)                                                                  \
  X(typed, hipblasGemmStridedBatchedEx, (void*, int, int, int, int, int, const void*, const void*, int,     \
                                         int, std::int64_t, const void*, int, int, std::int64_t,            \
                                         const void*, void*, int, int, std::int64_t, int, int, int))

// Columns: our name, the vendor's name, the value. HIP numbers the dtypes as CUDA does.
#define PHALANX_CUBLASLT_CONSTANTS(X)                                   \
  X(kFloat32,          CUDA_R_32F,                                  0)  \
  X(kFloat64,          CUDA_R_64F,                                  1)  \
  X(kFloat16,          CUDA_R_16F,                                  2)  \
  X(kComplex64,        CUDA_C_32F,                                  4)  \
  X(kComplex128,       CUDA_C_64F,                                  5)  \
  X(kBFloat16,         CUDA_R_16BF,                                 14) \
  X(kComputeFloat32,   CUBLAS_COMPUTE_32F,                          68) \
  X(kComputeFloat64,   CUBLAS_COMPUTE_64F,                          70) \
  X(kComputeTf32,      CUBLAS_COMPUTE_32F_FAST_TF32,                77) \
  X(kBlasNotSupported, CUBLAS_STATUS_NOT_SUPPORTED,                 15) \
  X(kTransposed,       CUBLAS_OP_T,                                 1)  \
  X(kFormOfA,          CUBLASLT_MATMUL_DESC_TRANSA,                 3)  \
  X(kFormOfB,          CUBLASLT_MATMUL_DESC_TRANSB,                 4)  \
  X(kBatchCount,       CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,          5)  \
  X(kBatchStride,      CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)  \
  X(kMaxWorkspace,     CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,    1)  \
  X(kReductions,       CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,  3)  \
  X(kReduceAsComputed, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE,      2)  \
  X(kAlignmentOfA,     CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,  5)  \
  X(kAlignmentOfB,     CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,  6)  \
  X(kAlignmentOfC,     CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,  7)  \
  X(kAlignmentOfD,     CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,  8)

#define PHALANX_HIPBLAS_CONSTANTS(X)                  \
  X(kHipPlain,      HIPBLAS_OP_N,                111) \
  X(kHipTransposed, HIPBLAS_OP_T,                112) \
  X(kHipFloat32,    HIPBLAS_COMPUTE_32F,         2)   \
  X(kHipFloat64,    HIPBLAS_COMPUTE_64F,         7)   \
  X(kHipAnyMethod,  HIPBLAS_GEMM_DEFAULT,        160) \
  X(kHipNoAtomics,  HIPBLAS_ATOMICS_NOT_ALLOWED, 0)
// clang-format on

namespace phalanx::backend::cuda_hip {

PHALANX_CUBLASLT_CONSTANTS(PHALANX_DECLARE_CONSTANT)
PHALANX_HIPBLAS_CONSTANTS(PHALANX_DECLARE_CONSTANT)

struct CublasLtApi {
  PHALANX_CUBLASLT_FUNCTIONS(PHALANX_DECLARE_FUNCTION)
};
struct HipblasApi {
  PHALANX_HIPBLAS_FUNCTIONS(PHALANX_DECLARE_FUNCTION)
  PHALANX_HIPBLAS_TYPED_FUNCTIONS(PHALANX_DECLARE_FUNCTION)
};

/// cublasLtMatmulHeuristicResult_t
struct Heuristic {
  std::array<std::uint64_t, 8> algorithm;
  std::size_t workspace_bytes;
  int status;
  float waves;
  std::array<int, 4> reserved;
};

/// Some of the libraries' kernels put the batch on a short axis of the grid.
inline constexpr std::int64_t kMaxBatch = 65535;

/// Of a real or complex float.
[[nodiscard]] inline int type_code(DType dtype) {
  switch (dtype) {
    case DType::Float16: return kFloat16;
    case DType::BFloat16: return kBFloat16;
    case DType::Float32: return kFloat32;
    case DType::Float64: return kFloat64;
    case DType::Complex64: return kComplex64;
    default: return kComplex128;
  }
}

/// The factors of a plain product, in the dtype that sums of `dtype` are taken in.
struct alignas(16) Factors {
  explicit Factors(DType dtype) : one{core::encode(1, core::real_dtype(core::widened(dtype))), 0} {}

  std::array<core::Bits, 2> one;
  std::array<core::Bits, 2> zero{};
};

template <class Signature, class... Arguments>
void call_blas(const Function<Signature>& function, Arguments... arguments) {
  if (const int status = function(arguments...); status != 0) throw BlasError(status, function.name);
}

}  // namespace phalanx::backend::cuda_hip
