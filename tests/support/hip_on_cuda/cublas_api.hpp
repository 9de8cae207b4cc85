// The functions of cuBLAS that those of hipBLAS are modelled on, under the same names of ours.
#pragma once

#include <cstdint>

// clang-format off
#define PHALANX_GEMM_PARAMETERS(T)                                                                       \
  (void*, int, int, int, int, int, const T*, const T*, int, std::int64_t, const T*, int, std::int64_t,   \
   const T*, T*, int, std::int64_t, int)

#define PHALANX_CUBLAS_FUNCTIONS(X)                                          \
  X(create,      cublasCreate_v2,           (void**))                        \
  X(set_stream,  cublasSetStream_v2,        (void*, void*))                  \
  X(set_atomics, cublasSetAtomicsMode,      (void*, int))                    \
  X(float32,     cublasSgemmStridedBatched, PHALANX_GEMM_PARAMETERS(float))  \
  X(float64,     cublasDgemmStridedBatched, PHALANX_GEMM_PARAMETERS(double))
// clang-format on
