// Our own declarations of the CUDA driver, NVRTC and cuBLASLt, so that the build needs no SDK. A test
// compares them with the vendor's headers. Enumerations are ints here, and handles are plain pointers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// Columns: our name, the exported symbol, the parameters. Each returns a status, and 0 is success.
// clang-format off
#define PHALANX_DRIVER_FUNCTIONS(X)                                                                          \
  X(init,               cuInit,                   (unsigned))                                                \
  X(version,            cuDriverGetVersion,       (int*))                                                    \
  X(error_string,       cuGetErrorString,         (int, const char**))                                       \
  X(device_count,       cuDeviceGetCount,         (int*))                                                    \
  X(device_get,         cuDeviceGet,              (int*, int))                                               \
  X(device_name,        cuDeviceGetName,          (char*, int, int))                                         \
  X(device_memory,      cuDeviceTotalMem_v2,      (std::size_t*, int))                                       \
  X(device_attribute,   cuDeviceGetAttribute,     (int*, int, int))                                          \
  X(context_retain,     cuDevicePrimaryCtxRetain, (void**, int))                                             \
  X(context_push,       cuCtxPushCurrent_v2,      (void*))                                                   \
  X(context_pop,        cuCtxPopCurrent_v2,       (void**))                                                  \
  X(memory_info,        cuMemGetInfo_v2,          (std::size_t*, std::size_t*))                              \
  X(allocate,           cuMemAlloc_v2,            (std::uint64_t*, std::size_t))                             \
  X(free,               cuMemFree_v2,             (std::uint64_t))                                           \
  X(upload,             cuMemcpyHtoDAsync_v2,     (std::uint64_t, const void*, std::size_t, void*))          \
  X(download,           cuMemcpyDtoHAsync_v2,     (void*, std::uint64_t, std::size_t, void*))                \
  X(stream_create,      cuStreamCreate,           (void**, unsigned))                                        \
  X(stream_query,       cuStreamQuery,            (void*))                                                   \
  X(stream_synchronize, cuStreamSynchronize,      (void*))                                                   \
  X(event_create,       cuEventCreate,            (void**, unsigned))                                        \
  X(event_record,       cuEventRecord,            (void*, void*))                                            \
  X(event_query,        cuEventQuery,             (void*))                                                   \
  X(event_destroy,      cuEventDestroy_v2,        (void*))                                                   \
  X(module_load,        cuModuleLoadData,         (void**, const void*))                                     \
  X(module_function,    cuModuleGetFunction,      (void**, void*, const char*))                              \
  X(launch,             cuLaunchKernel,           (void*, unsigned, unsigned, unsigned, unsigned, unsigned,  \
                                                   unsigned, unsigned, void*, void**, void**))

#define PHALANX_COMPILER_FUNCTIONS(X)                                                                        \
  X(version,      nvrtcVersion,              (int*, int*))                                                   \
  X(target_count, nvrtcGetNumSupportedArchs, (int*))                                                         \
  X(targets,      nvrtcGetSupportedArchs,    (int*))                                                         \
  X(create,       nvrtcCreateProgram,        (void**, const char*, const char*, int, const char* const*,     \
                                              const char* const*))                                           \
  X(destroy,      nvrtcDestroyProgram,       (void**))                                                       \
  X(compile,      nvrtcCompileProgram,       (void*, int, const char* const*))                               \
  X(log_size,     nvrtcGetProgramLogSize,    (void*, std::size_t*))                                          \
  X(log,          nvrtcGetProgramLog,        (void*, char*))                                                 \
  X(binary_size,  nvrtcGetCUBINSize,         (void*, std::size_t*))                                          \
  X(binary,       nvrtcGetCUBIN,             (void*, char*))                                                 \
  X(ptx_size,     nvrtcGetPTXSize,           (void*, std::size_t*))                                          \
  X(ptx,          nvrtcGetPTX,               (void*, char*))

#define PHALANX_BLAS_FUNCTIONS(X)                                                                            \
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

// Columns: our name, the vendor's name, the value.
#define PHALANX_CUDA_CONSTANTS(X)                                            \
  X(kOutOfMemory,      CUDA_ERROR_OUT_OF_MEMORY,                      2)     \
  X(kNotReady,         CUDA_ERROR_NOT_READY,                          600)   \
  X(kWarpSize,         CU_DEVICE_ATTRIBUTE_WARP_SIZE,                 10)    \
  X(kProcessors,       CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,      16)    \
  X(kIntegrated,       CU_DEVICE_ATTRIBUTE_INTEGRATED,                18)    \
  X(kMajor,            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,  75)    \
  X(kMinor,            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,  76)    \
  X(kNonBlocking,      CU_STREAM_NON_BLOCKING,                        1)     \
  X(kNoTiming,         CU_EVENT_DISABLE_TIMING,                       2)     \
  X(kFloat32,          CUDA_R_32F,                                    0)     \
  X(kFloat64,          CUDA_R_64F,                                    1)     \
  X(kComputeFloat32,   CUBLAS_COMPUTE_32F,                            68)    \
  X(kComputeFloat64,   CUBLAS_COMPUTE_64F,                            70)    \
  X(kBlasNotSupported, CUBLAS_STATUS_NOT_SUPPORTED,                   15)    \
  X(kTransposed,       CUBLAS_OP_T,                                   1)     \
  X(kFormOfA,          CUBLASLT_MATMUL_DESC_TRANSA,                   3)     \
  X(kFormOfB,          CUBLASLT_MATMUL_DESC_TRANSB,                   4)     \
  X(kBatchCount,       CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,            5)     \
  X(kBatchStride,      CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,   6)     \
  X(kMaxWorkspace,     CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,      1)     \
  X(kAlignmentOfA,     CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,    5)     \
  X(kAlignmentOfB,     CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,    6)     \
  X(kAlignmentOfC,     CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,    7)     \
  X(kAlignmentOfD,     CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,    8)
// clang-format on

namespace phalanx::backend::cuda {

#define PHALANX_ROW(name, vendor_name, value) inline constexpr int name = value;
PHALANX_CUDA_CONSTANTS(PHALANX_ROW)
#undef PHALANX_ROW

/// A function of a vendor's library, with its name for error messages.
template <class Signature>
struct Function;

template <class... Parameters>
struct Function<int(Parameters...)> {
  const char* name;
  int (*address)(Parameters...) = nullptr;

  int operator()(Parameters... arguments) const { return address(arguments...); }
};

#define PHALANX_ROW(name, symbol, parameters) Function<int parameters> name{#symbol};
struct DriverApi {
  PHALANX_DRIVER_FUNCTIONS(PHALANX_ROW)
};
struct CompilerApi {
  PHALANX_COMPILER_FUNCTIONS(PHALANX_ROW)
};
struct BlasApi {
  PHALANX_BLAS_FUNCTIONS(PHALANX_ROW)
};
#undef PHALANX_ROW

/// cublasLtMatmulHeuristicResult_t
struct Heuristic {
  std::array<std::uint64_t, 8> algorithm;
  std::size_t workspace_bytes;
  int status;
  float waves;
  std::array<int, 4> reserved;
};

/// These load their library, and throw core::LibraryError. `major` is the newest CUDA that the driver runs.
[[nodiscard]] DriverApi load_driver();
[[nodiscard]] CompilerApi load_compiler(int major);
[[nodiscard]] BlasApi load_blas(int major);

}  // namespace phalanx::backend::cuda
