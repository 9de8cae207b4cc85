// Our own declarations of cuBLASLt and hipBLAS, in the manner of api.hpp.
#pragma once

#include <phalanx/errors.hpp>

#include "backend/cuda_hip/api.hpp"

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

// Columns: our name, the vendor's name, the value.
#define PHALANX_CUBLASLT_CONSTANTS(X)                                   \
  X(kFloat32,          CUDA_R_32F,                                  0)  \
  X(kFloat64,          CUDA_R_64F,                                  1)  \
  X(kComputeFloat32,   CUBLAS_COMPUTE_32F,                          68) \
  X(kComputeFloat64,   CUBLAS_COMPUTE_64F,                          70) \
  X(kBlasNotSupported, CUBLAS_STATUS_NOT_SUPPORTED,                 15) \
  X(kTransposed,       CUBLAS_OP_T,                                 1)  \
  X(kFormOfA,          CUBLASLT_MATMUL_DESC_TRANSA,                 3)  \
  X(kFormOfB,          CUBLASLT_MATMUL_DESC_TRANSB,                 4)  \
  X(kBatchCount,       CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,          5)  \
  X(kBatchStride,      CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)  \
  X(kMaxWorkspace,     CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,    1)  \
  X(kAlignmentOfA,     CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,  5)  \
  X(kAlignmentOfB,     CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,  6)  \
  X(kAlignmentOfC,     CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,  7)  \
  X(kAlignmentOfD,     CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,  8)

#define PHALANX_HIPBLAS_CONSTANTS(X)                  \
  X(kHipPlain,      HIPBLAS_OP_N,                111) \
  X(kHipTransposed, HIPBLAS_OP_T,                112) \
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

template <class Signature, class... Arguments>
void call_blas(const Function<Signature>& function, Arguments... arguments) {
  if (const int status = function(arguments...); status != 0) throw BlasError(status, function.name);
}

}  // namespace phalanx::backend::cuda_hip
