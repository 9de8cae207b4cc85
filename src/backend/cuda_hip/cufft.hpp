// Our own declarations of cuFFT, in the manner of api.hpp. A plan is an int.
#pragma once

#include "backend/cuda_hip/api.hpp"

// Columns: our name, the symbol, the parameters.
// clang-format off
#define PHALANX_CUFFT_FUNCTIONS(X)                                                                          \
  X(create,         cufftCreate,            (int*))                                                         \
  X(destroy,        cufftDestroy,           (int))                                                          \
  X(set_allocation, cufftSetAutoAllocation, (int, int))                                                     \
  X(make_plan,      cufftMakePlanMany64,    (int, int, long long*, long long*, long long, long long,        \
                                             long long*, long long, long long, int, long long,              \
                                             std::size_t*))                                                 \
  X(set_stream,     cufftSetStream,         (int, void*))                                                   \
  X(set_workspace,  cufftSetWorkArea,       (int, void*))                                                   \
  X(complex32,      cufftExecC2C,           (int, void*, void*, int))                                       \
  X(complex64,      cufftExecZ2Z,           (int, void*, void*, int))                                       \
  X(from_real32,    cufftExecR2C,           (int, float*, void*))                                           \
  X(from_real64,    cufftExecD2Z,           (int, double*, void*))                                          \
  X(to_real32,      cufftExecC2R,           (int, void*, float*))                                           \
  X(to_real64,      cufftExecZ2D,           (int, void*, double*))

// Columns: our name, the vendor's name, the value.
#define PHALANX_CUFFT_CONSTANTS(X)                    \
  X(kFftComplex32,      CUFFT_C2C,             0x29)  \
  X(kFftComplex64,      CUFFT_Z2Z,             0x69)  \
  X(kFftFromReal32,     CUFFT_R2C,             0x2a)  \
  X(kFftFromReal64,     CUFFT_D2Z,             0x6a)  \
  X(kFftToReal32,       CUFFT_C2R,             0x2c)  \
  X(kFftToReal64,       CUFFT_Z2D,             0x6c)  \
  X(kFftForward,        CUFFT_FORWARD,         -1)    \
  X(kFftInverse,        CUFFT_INVERSE,         1)     \
  X(kFftNoMemory,       CUFFT_ALLOC_FAILED,    2)     \
  X(kFftInvalidSize,    CUFFT_INVALID_SIZE,    8)     \
  X(kFftNotImplemented, CUFFT_NOT_IMPLEMENTED, 14)    \
  X(kFftNotSupported,   CUFFT_NOT_SUPPORTED,   16)
// clang-format on

namespace phalanx::backend::cuda_hip {

PHALANX_CUFFT_CONSTANTS(PHALANX_DECLARE_CONSTANT)

struct CufftApi {
  PHALANX_CUFFT_FUNCTIONS(PHALANX_DECLARE_FUNCTION)
};

}  // namespace phalanx::backend::cuda_hip
