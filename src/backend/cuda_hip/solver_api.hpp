// Our own declarations of cuSOLVER and hipSOLVER, in the manner of api.hpp. Their symbols are the same after
// the prefixes cusolverDn and hipsolverDn.
#pragma once

#include "backend/cuda_hip/api.hpp"

// Columns: our name, the rest of the symbol, the parameters.
// clang-format off
#define PHALANX_SOLVER_FUNCTIONS(X)                          \
  X(create,               Create,            (void**))       \
  X(set_stream,           SetStream,         (void*, void*)) \
  X(eigh_settings_create, CreateSyevjInfo,   (void**))       \
  X(eigh_settings_sort,   XsyevjSetSortEig,  (void*, int))   \
  X(svd_settings_create,  CreateGesvdjInfo,  (void**))       \
  X(svd_settings_sort,    XgesvdjSetSortEig, (void*, int))

// Since CUDA 12.2 and ROCm 6.3.
#define PHALANX_NEWER_SOLVER_FUNCTIONS(X) X(set_mode, SetDeterministicMode, (void*, int))

// Of trsm, in cuBLAS and hipBLAS.
#define PHALANX_TRIANGULAR_PARAMETERS \
  (void*, int, int, int, int, int, int, const void*, void*, int, void*, int)

// These have a symbol for each dtype, which starts with S, D, C or Z.
// Columns: our name, the rest of the symbol for real and for complex dtypes, the parameters.
#define PHALANX_SOLVER_ROUTINES(X)                                                                           \
  X(cholesky_size, potrf_bufferSize, potrf_bufferSize, (void*, int, int, void*, int, int*))                  \
  X(cholesky,      potrf,            potrf,            (void*, int, int, void*, int, void*, int, void*))     \
  X(lu_size,       getrf_bufferSize, getrf_bufferSize, (void*, int, int, void*, int, int*))                  \
  X(lu,            getrf,            getrf,            (void*, int, int, void*, int, void*, void*, void*))   \
  X(lu_solve,      getrs,            getrs,            (void*, int, int, int, void*, int, void*, void*, int, \
                                                        void*))                                              \
  X(qr_size,       geqrf_bufferSize, geqrf_bufferSize, (void*, int, int, void*, int, int*))                  \
  X(qr,            geqrf,            geqrf,            (void*, int, int, void*, int, void*, void*, int,      \
                                                        void*))                                              \
  X(form_q_size,   orgqr_bufferSize, ungqr_bufferSize, (void*, int, int, int, void*, int, void*, int*))      \
  X(form_q,        orgqr,            ungqr,            (void*, int, int, int, void*, int, void*, void*, int, \
                                                        void*))                                              \
  X(eigh_size,     syevd_bufferSize, heevd_bufferSize, (void*, int, int, int, void*, int, void*, int*))      \
  X(eigh,          syevd,            heevd,            (void*, int, int, int, void*, int, void*, void*, int, \
                                                        void*))                                              \
  X(svd_size,      gesvd_bufferSize, gesvd_bufferSize, (void*, int, int, int*))                              \
  X(svd,           gesvd,            gesvd,            (void*, signed char, signed char, int, int, void*,    \
                                                        int, void*, void*, int, void*, int, void*, int,      \
                                                        void*, void*))                                       \
  X(batched_eigh_size, syevjBatched_bufferSize, heevjBatched_bufferSize,                                     \
    (void*, int, int, int, void*, int, void*, int*, void*, int))                                             \
  X(batched_eigh, syevjBatched, heevjBatched,                                                                \
    (void*, int, int, int, void*, int, void*, void*, int, void*, void*, int))                                \
  X(batched_svd_size, gesvdjBatched_bufferSize, gesvdjBatched_bufferSize,                                    \
    (void*, int, int, int, void*, int, void*, void*, int, void*, int, int*, void*, int))                     \
  X(batched_svd, gesvdjBatched, gesvdjBatched,                                                               \
    (void*, int, int, int, void*, int, void*, void*, int, void*, int, void*, int, void*, void*, int))

// cuSOLVER's newer functions, which take a dtype and also have a workspace on the host.
// Columns: our name, the symbol, the parameters.
#define PHALANX_CUSOLVER_FUNCTIONS(X)                                                                        \
  X(options_create, cusolverDnCreateParams,      (void**))                                                   \
  X(cholesky_size,  cusolverDnXpotrf_bufferSize, (void*, void*, int, std::int64_t, int, void*, std::int64_t, \
                                                  int, std::size_t*, std::size_t*))                          \
  X(cholesky,       cusolverDnXpotrf,            (void*, void*, int, std::int64_t, int, void*, std::int64_t, \
                                                  int, void*, std::size_t, void*, std::size_t, void*))

// Since CUDA 12.6.
#define PHALANX_NEWER_CUSOLVER_FUNCTIONS(X)                                                                  \
  X(eig_size, cusolverDnXgeev_bufferSize, (void*, void*, int, int, std::int64_t, int, void*, std::int64_t,   \
                                           int, void*, int, void*, std::int64_t, int, void*, std::int64_t,   \
                                           int, std::size_t*, std::size_t*))                                 \
  X(eig,      cusolverDnXgeev,            (void*, void*, int, int, std::int64_t, int, void*, std::int64_t,   \
                                           int, void*, int, void*, std::int64_t, int, void*, std::int64_t,   \
                                           int, void*, std::size_t, void*, std::size_t, void*))

// Columns: our name, then NVIDIA's name and value, then AMD's.
#define PHALANX_SOLVER_CONSTANTS(X)                                                        \
  X(plain,        CUBLAS_OP_N,                    0, HIPBLAS_OP_N,                    111) \
  X(transposed,   CUBLAS_OP_T,                    1, HIPBLAS_OP_T,                    112) \
  X(lower,        CUBLAS_FILL_MODE_LOWER,         0, HIPBLAS_FILL_MODE_LOWER,         122) \
  X(upper,        CUBLAS_FILL_MODE_UPPER,         1, HIPBLAS_FILL_MODE_UPPER,         121) \
  X(left,         CUBLAS_SIDE_LEFT,               0, HIPBLAS_SIDE_LEFT,               141) \
  X(not_unit,     CUBLAS_DIAG_NON_UNIT,           0, HIPBLAS_DIAG_NON_UNIT,           131) \
  X(unit,         CUBLAS_DIAG_UNIT,               1, HIPBLAS_DIAG_UNIT,               132) \
  X(only_values,  CUSOLVER_EIG_MODE_NOVECTOR,     0, HIPSOLVER_EIG_MODE_NOVECTOR,     201) \
  X(with_vectors, CUSOLVER_EIG_MODE_VECTOR,       1, HIPSOLVER_EIG_MODE_VECTOR,       202) \
  X(repeatable,   CUSOLVER_DETERMINISTIC_RESULTS, 1, HIPSOLVER_DETERMINISTIC_RESULTS, 241)
// clang-format on

namespace phalanx::backend::cuda_hip {

struct SolverApi {
  PHALANX_SOLVER_FUNCTIONS(PHALANX_DECLARE_FUNCTION)
  PHALANX_NEWER_SOLVER_FUNCTIONS(PHALANX_DECLARE_FUNCTION)
};

/// Of one dtype.
struct SolverRoutines {
#define PHALANX_ROW(name, real, complex, parameters) Function<int parameters> name;
  PHALANX_SOLVER_ROUTINES(PHALANX_ROW)
#undef PHALANX_ROW
  Function<int PHALANX_TRIANGULAR_PARAMETERS> triangular;
};

struct CusolverApi {
  PHALANX_CUSOLVER_FUNCTIONS(PHALANX_DECLARE_FUNCTION)
  PHALANX_NEWER_CUSOLVER_FUNCTIONS(PHALANX_DECLARE_FUNCTION)
};

struct SolverCodes {
#define PHALANX_ROW(name, ...) int name;
  PHALANX_SOLVER_CONSTANTS(PHALANX_ROW)
#undef PHALANX_ROW
};

#define PHALANX_ROW(name, nvidia_name, nvidia, amd_name, amd) nvidia,
inline constexpr SolverCodes kCusolverCodes{PHALANX_SOLVER_CONSTANTS(PHALANX_ROW)};
#undef PHALANX_ROW
#define PHALANX_ROW(name, nvidia_name, nvidia, amd_name, amd) amd,
inline constexpr SolverCodes kHipsolverCodes{PHALANX_SOLVER_CONSTANTS(PHALANX_ROW)};
#undef PHALANX_ROW

}  // namespace phalanx::backend::cuda_hip
