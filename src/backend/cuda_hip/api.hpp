// Our own declarations of the two vendors' drivers and compilers, so that the build needs no SDK. A test
// compares them with the vendors' headers. Enumerations are ints here, and handles are plain pointers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/library.hpp"

// Columns: our name, NVIDIA's symbol, AMD's symbol, the parameters. Each returns a status, and 0 is success.
// clang-format off
#define PHALANX_DRIVER_FUNCTIONS(X)                                                                         \
  X(init,               cuInit,               hipInit,                  (unsigned))                         \
  X(version,            cuDriverGetVersion,   hipRuntimeGetVersion,     (int*))                             \
  X(error_string,       cuGetErrorString,     hipDrvGetErrorString,     (int, const char**))                \
  X(device_count,       cuDeviceGetCount,     hipGetDeviceCount,        (int*))                             \
  X(device_get,         cuDeviceGet,          hipDeviceGet,             (int*, int))                        \
  X(device_name,        cuDeviceGetName,      hipDeviceGetName,         (char*, int, int))                  \
  X(device_memory,      cuDeviceTotalMem_v2,  hipDeviceTotalMem,        (std::size_t*, int))                \
  X(device_attribute,   cuDeviceGetAttribute, hipDeviceGetAttribute,    (int*, int, int))                   \
  X(device_uuid,        cuDeviceGetUuid_v2,   hipDeviceGetUuid,         (Uuid*, int))                       \
  X(device_bus,         cuDeviceGetPCIBusId,  hipDeviceGetPCIBusId,     (char*, int, int))                  \
  X(memory_info,        cuMemGetInfo_v2,      hipMemGetInfo,            (std::size_t*, std::size_t*))       \
  X(allocate,           cuMemAlloc_v2,        hipMalloc,                (Address*, std::size_t))            \
  X(free,               cuMemFree_v2,         hipFree,                  (Address))                          \
  X(ipc_export,         cuIpcGetMemHandle,    hipIpcGetMemHandle,       (IpcHandle*, Address))              \
  X(ipc_open,           cuIpcOpenMemHandle_v2, hipIpcOpenMemHandle,     (Address*, IpcHandle, unsigned))    \
  X(ipc_close,          cuIpcCloseMemHandle,  hipIpcCloseMemHandle,     (Address))                          \
  X(host_allocate,      cuMemHostAlloc,       hipHostMalloc,            (void**, std::size_t, unsigned))    \
  X(host_free,          cuMemFreeHost,        hipHostFree,              (void*))                            \
  X(pointer_attribute,  cuPointerGetAttribute, hipPointerGetAttribute,  (void*, int, Address))              \
  X(upload,             cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync,       (Address, const void*, std::size_t, \
                                                                         void*))                            \
  X(download,           cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync,       (void*, Address, std::size_t,       \
                                                                         void*))                            \
  X(copy,               cuMemcpyDtoDAsync_v2, hipMemcpyDtoDAsync,       (Address, Address, std::size_t,     \
                                                                         void*))                            \
  X(stream_create,      cuStreamCreate,       hipStreamCreateWithFlags, (void**, unsigned))                 \
  X(stream_destroy,     cuStreamDestroy_v2,   hipStreamDestroy,         (void*))                            \
  X(stream_query,       cuStreamQuery,        hipStreamQuery,           (void*))                            \
  X(stream_synchronize, cuStreamSynchronize,  hipStreamSynchronize,     (void*))                            \
  X(stream_wait,        cuStreamWaitEvent,    hipStreamWaitEvent,       (void*, void*, unsigned))           \
  X(synchronize,        cuCtxSynchronize,     hipDeviceSynchronize,     ())                                 \
  X(event_create,       cuEventCreate,        hipEventCreateWithFlags,  (void**, unsigned))                 \
  X(event_record,       cuEventRecord,        hipEventRecord,           (void*, void*))                     \
  X(event_query,        cuEventQuery,         hipEventQuery,            (void*))                            \
  X(event_synchronize,  cuEventSynchronize,   hipEventSynchronize,      (void*))                            \
  X(event_interval,     cuEventElapsedTime,   hipEventElapsedTime,      (float*, void*, void*))             \
  X(event_destroy,      cuEventDestroy_v2,    hipEventDestroy,          (void*))                            \
  X(capture_begin,      cuStreamBeginCapture_v2, hipStreamBeginCapture, (void*, int))                       \
  X(capture_end,        cuStreamEndCapture,   hipStreamEndCapture,      (void*, void**))                    \
  X(graph_destroy,      cuGraphDestroy,       hipGraphDestroy,          (void*))                            \
  X(graph_instantiate,  cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags,                          \
                                                                        (void**, void*, std::uint64_t))     \
  X(graph_launch,       cuGraphLaunch,        hipGraphLaunch,           (void*, void*))                     \
  X(graph_unload,       cuGraphExecDestroy,   hipGraphExecDestroy,      (void*))                            \
  X(module_load,        cuModuleLoadData,     hipModuleLoadData,        (void**, const void*))              \
  X(module_unload,      cuModuleUnload,       hipModuleUnload,          (void*))                            \
  X(module_function,    cuModuleGetFunction,  hipModuleGetFunction,     (void**, void*, const char*))       \
  X(function_attribute, cuFuncGetAttribute,   hipFuncGetAttribute,      (int*, int, void*))                 \
  X(launch,             cuLaunchKernel,       hipModuleLaunchKernel,    (void*, unsigned, unsigned,         \
                                                                         unsigned, unsigned, unsigned,      \
                                                                         unsigned, unsigned, void*, void**, \
                                                                         void**))

#define PHALANX_COMPILER_FUNCTIONS(X)                                                                      \
  X(create,     nvrtcCreateProgram,     hiprtcCreateProgram,     (void**, const char*, const char*, int,   \
                                                                  const char* const*, const char* const*)) \
  X(destroy,    nvrtcDestroyProgram,    hiprtcDestroyProgram,    (void**))                                 \
  X(add_name,   nvrtcAddNameExpression, hiprtcAddNameExpression, (void*, const char*))                     \
  X(compile,    nvrtcCompileProgram,    hiprtcCompileProgram,    (void*, int, const char* const*))         \
  X(symbol_of,  nvrtcGetLoweredName,    hiprtcGetLoweredName,    (void*, const char*, const char**))       \
  X(log_size,   nvrtcGetProgramLogSize, hiprtcGetProgramLogSize, (void*, std::size_t*))                    \
  X(log,        nvrtcGetProgramLog,     hiprtcGetProgramLog,     (void*, char*))                           \
  X(image_size, nvrtcGetCUBINSize,      hiprtcGetCodeSize,       (void*, std::size_t*))                    \
  X(image,      nvrtcGetCUBIN,          hiprtcGetCode,           (void*, char*))

// What only one vendor has. Columns: our name, the symbol, the parameters.
#define PHALANX_CUDA_FUNCTIONS(X)                                                              \
  X(context_retain,   cuDevicePrimaryCtxRetain, (void**, int))                                 \
  X(context_push,     cuCtxPushCurrent_v2,      (void*))                                       \
  X(context_pop,      cuCtxPopCurrent_v2,       (void**))                                      \
  X(module_load_with, cuModuleLoadDataEx,       (void**, const void*, unsigned, int*, void**)) \
  X(function_set,     cuFuncSetAttribute,       (void*, int, int))                             \
  X(graph_upload,     cuGraphUpload,            (void*, void*))                                \
  X(address_reserve,  cuMemAddressReserve,      (Address*, std::size_t, std::size_t, Address,  \
                                                 std::uint64_t))                               \
  X(page_size,        cuMemGetAllocationGranularity,                                           \
                                                (std::size_t*, const PageProperties*, int))    \
  X(page_create,      cuMemCreate,              (PhysicalPage*, std::size_t,                   \
                                                 const PageProperties*, std::uint64_t))        \
  X(page_release,     cuMemRelease,             (PhysicalPage))                                \
  X(page_map,         cuMemMap,                 (Address, std::size_t, std::size_t,            \
                                                 PhysicalPage, std::uint64_t))                 \
  X(page_unmap,       cuMemUnmap,               (Address, std::size_t))                        \
  X(page_access,      cuMemSetAccess,           (Address, std::size_t, const PageAccess*,      \
                                                 std::size_t))

// They are missing before CUDA 12.4, or do less.
#define PHALANX_NEWER_CUDA_FUNCTIONS(X)                                                     \
  X(parameter_info, cuFuncGetParamInfo, (void*, std::size_t, std::size_t*, std::size_t*)) \
  X(launch_with,    cuLaunchKernelEx,   (const LaunchConfig*, void*, void**, void**))

#define PHALANX_NVRTC_FUNCTIONS(X)                                  \
  X(version,      nvrtcVersion,              (int*, int*))          \
  X(target_count, nvrtcGetNumSupportedArchs, (int*))                \
  X(targets,      nvrtcGetSupportedArchs,    (int*))                \
  X(ptx_size,     nvrtcGetPTXSize,           (void*, std::size_t*)) \
  X(ptx,          nvrtcGetPTX,               (void*, char*))

#define PHALANX_HIP_FUNCTIONS(X)                                           \
  X(current_device,    hipGetDevice,                (int*))                \
  X(set_device,        hipSetDevice,                (int))                 \
  X(clear_error,       hipGetLastError,             ())                    \
  X(device_properties, hipGetDevicePropertiesR0600, (HipProperties*, int))

// Of the library that hipRTC compiles with.
#define PHALANX_COMGR_FUNCTIONS(X)                                      \
  X(target_count, amd_comgr_get_isa_count, (std::size_t*))              \
  X(target,       amd_comgr_get_isa_name,  (std::size_t, const char**))

// Columns: our name, what follows CU_DEVICE_ATTRIBUTE_ and its value, likewise for hipDeviceAttribute.
#define PHALANX_DEVICE_ATTRIBUTES(X)                                                 \
  X(Lanes,       WARP_SIZE,                         10, WarpSize,                87) \
  X(Processors,  MULTIPROCESSOR_COUNT,              16, MultiprocessorCount,     63) \
  X(Integrated,  INTEGRATED,                        18, Integrated,              16) \
  X(Threads,     MAX_THREADS_PER_BLOCK,             1,  MaxThreadsPerBlock,      56) \
  X(ThreadsX,    MAX_BLOCK_DIM_X,                   2,  MaxBlockDimX,            26) \
  X(ThreadsY,    MAX_BLOCK_DIM_Y,                   3,  MaxBlockDimY,            27) \
  X(ThreadsZ,    MAX_BLOCK_DIM_Z,                   4,  MaxBlockDimZ,            28) \
  X(GroupsX,     MAX_GRID_DIM_X,                    5,  MaxGridDimX,             29) \
  X(GroupsY,     MAX_GRID_DIM_Y,                    6,  MaxGridDimY,             30) \
  X(GroupsZ,     MAX_GRID_DIM_Z,                    7,  MaxGridDimZ,             31) \
  X(FixedShared, MAX_SHARED_MEMORY_PER_BLOCK,       8,  MaxSharedMemoryPerBlock, 74) \
  X(AllShared,   MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97, MaxSharedMemoryPerBlock, 74)

// Columns: our name, NVIDIA's name, AMD's name, the value that they share.
#define PHALANX_CONSTANTS(X)                                                                               \
  X(kInvalidValue, CUDA_ERROR_INVALID_VALUE,                hipErrorInvalidValue,                     1)   \
  X(kOutOfMemory,  CUDA_ERROR_OUT_OF_MEMORY,                hipErrorOutOfMemory,                      2)   \
  X(kNoDevice,     CUDA_ERROR_NO_DEVICE,                    hipErrorNoDevice,                         100) \
  X(kBadMemory,    CUDA_ERROR_ECC_UNCORRECTABLE,            hipErrorECCNotCorrectable,                214) \
  X(kNotReady,     CUDA_ERROR_NOT_READY,                    hipErrorNotReady,                         600) \
  X(kBadAddress,   CUDA_ERROR_ILLEGAL_ADDRESS,              hipErrorIllegalAddress,                   700) \
  X(kTimeout,      CUDA_ERROR_LAUNCH_TIMEOUT,               hipErrorLaunchTimeOut,                    702) \
  X(kAssertion,    CUDA_ERROR_ASSERT,                       hipErrorAssert,                           710) \
  X(kKernelFault,  CUDA_ERROR_LAUNCH_FAILED,                hipErrorLaunchFailure,                    719) \
  X(kSpoilt,       CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,   hipErrorStreamCaptureInvalidated,         901) \
  X(kRelaxed,      CU_STREAM_CAPTURE_MODE_RELAXED,          hipStreamCaptureModeRelaxed,              2)   \
  X(kNonBlocking,  CU_STREAM_NON_BLOCKING,                  hipStreamNonBlocking,                     1)   \
  X(kNoTiming,     CU_EVENT_DISABLE_TIMING,                 hipEventDisableTiming,                    2)   \
  X(kHomeDevice,   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,     HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL,     9)   \
  X(kOwnThreads,   CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)   \
  X(kOwnShared,    CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,     HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,     1)

// Columns: our name, NVIDIA's name, the value.
#define PHALANX_CUDA_CONSTANTS(X)                                         \
  X(kStackFault,    CUDA_ERROR_HARDWARE_STACK_ERROR,                 714) \
  X(kMajor,         CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,    75)  \
  X(kMinor,         CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,    76)  \
  X(kPinnedPage,    CU_MEM_ALLOCATION_TYPE_PINNED,                   1)   \
  X(kOnDevice,      CU_MEM_LOCATION_TYPE_DEVICE,                     1)   \
  X(kSmallestPage,  CU_MEM_ALLOC_GRANULARITY_MINIMUM,                0)   \
  X(kReadAndWrite,  CU_MEM_ACCESS_FLAGS_PROT_READWRITE,              3)   \
  X(kHasPaging,     CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, \
                                                                     102) \
  X(kMayStartEarly, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,   \
                                                                     6)   \
  X(kAllowedShared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)   \
  X(kLog,           CU_JIT_ERROR_LOG_BUFFER,                         5)   \
  X(kLogSize,       CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,              6)
// clang-format on

/// Rows that declare members or constants, from a table of one vendor.
#define PHALANX_DECLARE_FUNCTION(name, symbol, parameters) Function<int parameters> name;
#define PHALANX_DECLARE_CONSTANT(name, vendor_name, value) inline constexpr int name = value;

/// Rows that bind the members of `api` to `library`: from a table of one vendor, and from one of both.
#define PHALANX_BIND(name, symbol, parameters) api.name.bind(library, #symbol);
#define PHALANX_BIND_NVIDIA(name, nvidia, amd, parameters) api.name.bind(library, #nvidia);
#define PHALANX_BIND_AMD(name, nvidia, amd, parameters) api.name.bind(library, #amd);

namespace phalanx::backend::cuda_hip {

#define PHALANX_ROW(name, nvidia, amd, value) inline constexpr int name = value;
PHALANX_CONSTANTS(PHALANX_ROW)
#undef PHALANX_ROW
PHALANX_CUDA_CONSTANTS(PHALANX_DECLARE_CONSTANT)

enum class Attribute : std::uint8_t {
#define PHALANX_ROW(name, ...) name,
  PHALANX_DEVICE_ATTRIBUTES(PHALANX_ROW)
#undef PHALANX_ROW
};

/// Of device memory. It is an integer in CUDA and a pointer in HIP, which are passed alike.
enum class Address : std::uint64_t {};

/// CUuuid and hipUUID.
struct Uuid {
  std::array<char, 16> bytes{};
};

/// CUipcMemHandle and hipIpcMemHandle_t.
struct IpcHandle {
  std::array<std::byte, 64> bytes{};
};

/// The one flag with which both open such a handle. HIP 5 had another value for it.
inline constexpr unsigned kLazyPeerAccess = 1;

/// CUmemGenericAllocationHandle.
enum class PhysicalPage : std::uint64_t {};

/// CUmemLocation.
struct PageLocation {
  int type = 0;
  int device = 0;
};

/// CUmemAllocationProp.
struct PageProperties {
  int type = 0;
  int exports = 0;
  PageLocation location;
  void* windows_data = nullptr;
  std::array<std::byte, 8> flags{};
};

/// CUmemAccessDesc.
struct PageAccess {
  PageLocation location;
  int rights = 0;
};

/// CUlaunchAttribute, with a value that is an int.
struct LaunchOption {
  int which = 0;
  alignas(8) std::array<int, 16> value{};
};

/// CUlaunchConfig.
struct LaunchConfig {
  std::array<unsigned, 3> groups{1, 1, 1};
  std::array<unsigned, 3> threads{1, 1, 1};
  unsigned shared_bytes = 0;
  void* stream = nullptr;
  const LaunchOption* options = nullptr;
  unsigned option_count = 0;
};

/// hipDeviceProp_tR0600, which alone gives a device's architecture.
struct alignas(8) HipProperties {
  std::array<std::byte, 1160> before;
  std::array<char, 256> architecture;
  std::array<std::byte, 56> after;
};

/// A function of a vendor's library, with its name for error messages. It is false until it is bound.
template <class Signature>
struct Function;

template <class... Parameters>
struct Function<int(Parameters...)> {
  const char* name = nullptr;
  int (*address)(Parameters...) = nullptr;

  /// Throws core::LibraryError.
  void bind(const core::Library& library, const char* symbol) {
    library.bind(address, symbol);
    name = symbol;
  }
  /// The library that it is bound to.
  [[nodiscard]] std::filesystem::path file() const {
    return core::Library::file_of(reinterpret_cast<const void*>(address)).value_or("");
  }
  explicit operator bool() const { return address != nullptr; }
  int operator()(Parameters... arguments) const { return address(arguments...); }
};

#define PHALANX_ROW(name, nvidia, amd, parameters) Function<int parameters> name;
struct DriverApi {
  PHALANX_DRIVER_FUNCTIONS(PHALANX_ROW)
  PHALANX_CUDA_FUNCTIONS(PHALANX_DECLARE_FUNCTION)
  PHALANX_NEWER_CUDA_FUNCTIONS(PHALANX_DECLARE_FUNCTION)
  PHALANX_HIP_FUNCTIONS(PHALANX_DECLARE_FUNCTION)
};
struct CompilerApi {
  PHALANX_COMPILER_FUNCTIONS(PHALANX_ROW)
  PHALANX_NVRTC_FUNCTIONS(PHALANX_DECLARE_FUNCTION)
};
#undef PHALANX_ROW

}  // namespace phalanx::backend::cuda_hip
