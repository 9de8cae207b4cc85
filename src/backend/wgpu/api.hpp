// Our own declarations of wgpu-native, so that the build needs none of it. A test compares them with its
// headers. Handles are plain pointers here, and members that we leave at zero are padding.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace phalanx::backend::wgpu {

/// The C interface changes with each major version.
inline constexpr unsigned kMajorVersion = 29;

// Columns: our name, the name in the headers, the value.
// clang-format off
#define PHALANX_WGPU_CONSTANTS(X)                                             \
  X(kSuccess,            WGPUStatus_Success,                        1)        \
  X(kMapped,             WGPUMapAsyncStatus_Success,                1)        \
  X(kSpontaneous,        WGPUCallbackMode_AllowSpontaneous,         3)        \
  X(kValidationError,    WGPUErrorType_Validation,                  2)        \
  X(kUnknownError,       WGPUErrorType_Unknown,                     5)        \
  X(kWgslSource,         WGPUSType_ShaderSourceWGSL,                2)        \
  X(kInstanceExtras,     WGPUSType_InstanceExtras,                  0x30004)  \
  X(kVulkan,             WGPUInstanceBackend_Vulkan,                1)        \
  X(kMetal,              WGPUInstanceBackend_Metal,                 4)        \
  X(kDiscardLabels,      WGPUInstanceFlag_DiscardHalLabels,         4)        \
  X(kDiscrete,           WGPUAdapterType_DiscreteGPU,               1)        \
  X(kSoftware,           WGPUAdapterType_CPU,                       3)        \
  X(kFloat64,            WGPUNativeFeature_ShaderF64,               0x3001D)  \
  X(kSubgroups,          WGPUNativeFeature_Subgroup,                0x30021)  \
  X(kInt64,              WGPUNativeFeature_ShaderInt64,             0x30026)  \
  X(kFloatAtomics,       WGPUNativeFeature_ShaderFloat32Atomic,     0x30027)  \
  X(kWideAtomics,        WGPUNativeFeature_ShaderInt64AtomicAllOps, 0x3002D)  \
  X(kFloat16,            WGPUFeatureName_ShaderF16,                 0xB)      \
  X(kMapReadUsage,       WGPUBufferUsage_MapRead,                   1)        \
  X(kSourceUsage,        WGPUBufferUsage_CopySrc,                   4)        \
  X(kTargetUsage,        WGPUBufferUsage_CopyDst,                   8)        \
  X(kUniformUsage,       WGPUBufferUsage_Uniform,                   0x40)     \
  X(kStorageUsage,       WGPUBufferUsage_Storage,                   0x80)     \
  X(kReadMode,           WGPUMapMode_Read,                          1)        \
  X(kComputeStage,       WGPUShaderStage_Compute,                   4)        \
  X(kUniformBinding,     WGPUBufferBindingType_Uniform,             2)        \
  X(kWrittenBinding,     WGPUBufferBindingType_Storage,             3)        \
  X(kReadBinding,        WGPUBufferBindingType_ReadOnlyStorage,     4)        \
  X(kBoundsChecks,       WGPUShaderRuntimeChecks_BoundsChecks,      1)
// clang-format on

#define PHALANX_ROW(name, vendor_name, value) inline constexpr std::uint32_t name = value;
PHALANX_WGPU_CONSTANTS(PHALANX_ROW)
#undef PHALANX_ROW

struct Text {
  const char* data = nullptr;
  std::size_t length = 0;

  [[nodiscard]] static Text of(std::string_view text) { return {text.data(), text.size()}; }
  [[nodiscard]] std::string_view view() const {
    if (data == nullptr) return {};
    return length == SIZE_MAX ? std::string_view(data) : std::string_view(data, length);
  }
};

struct Chain {
  void* next = nullptr;
  std::uint32_t type = 0;
};

/// What the descriptors that have a label begin with.
struct Head {
  const void* next = nullptr;
  Text label{};
};

struct InstanceExtras {
  Chain chain{nullptr, kInstanceExtras};
  std::uint64_t backends = 0;
  std::uint64_t flags = 0;
  std::array<std::uint64_t, 10> padding{};
};

struct InstanceDescriptor {
  const void* next = nullptr;
  std::array<std::uint64_t, 3> padding{};
};

struct AdapterInfo {
  void* next = nullptr;
  Text vendor;
  Text architecture;
  Text device;
  Text description;
  std::uint32_t backend = 0;
  std::uint32_t type = 0;
  std::uint32_t vendor_id = 0;
  std::uint32_t device_id = 0;
  std::uint32_t least_subgroup = 0;
  std::uint32_t most_subgroup = 0;
};

struct Limits {
  void* next = nullptr;
  std::array<std::uint32_t, 11> padding1{};
  std::uint32_t storage_buffers = 0;
  std::array<std::uint32_t, 2> padding2{};
  std::uint64_t uniform_bytes = 0;
  std::uint64_t binding_bytes = 0;
  std::uint32_t uniform_alignment = 0;
  std::uint32_t storage_alignment = 0;
  std::uint32_t padding3 = 0;
  std::uint64_t buffer_bytes = 0;
  std::array<std::uint32_t, 5> padding4{};
  std::uint32_t shared_bytes = 0;
  std::uint32_t threads = 0;
  std::array<std::uint32_t, 3> threads_by_axis{};
  std::uint32_t groups_by_axis = 0;
  std::uint32_t padding5 = 0;
};

/// The function gets a status, perhaps a handle, a message, `user` and a null pointer.
template <class... Arguments>
struct Callback {
  void* next = nullptr;
  std::uint32_t mode = kSpontaneous;
  void (*function)(Arguments..., Text, void*, void*) = nullptr;
  void* user = nullptr;
  void* padding = nullptr;
};

struct ErrorCallback {
  void* next = nullptr;
  void (*function)(void* const* device, std::uint32_t type, Text, void*, void*) = nullptr;
  void* user = nullptr;
  void* padding = nullptr;
};

struct DeviceDescriptor {
  Head head{};
  std::size_t feature_count = 0;
  const std::uint32_t* features = nullptr;
  const Limits* limits = nullptr;
  Head queue{};
  Callback<void* const*, std::uint32_t> lost{};
  ErrorCallback error{};
};

struct BufferDescriptor {
  Head head{};
  std::uint64_t usage = 0;
  std::uint64_t bytes = 0;
  std::uint32_t mapped = 0;
};

struct WgslSource {
  Chain chain{nullptr, kWgslSource};
  Text code{};
};

struct LayoutEntry {
  void* next = nullptr;
  std::uint32_t binding = 0;
  std::uint32_t gap = 0;
  std::uint64_t stages = kComputeStage;
  std::array<std::uint64_t, 2> padding1{};
  std::uint32_t type = 0;
  std::uint32_t has_dynamic_offset = 0;
  std::array<std::uint64_t, 9> padding2{};
};
// The compiler's own padding is not zeroed, so it must not stand for a member.
static_assert(std::has_unique_object_representations_v<LayoutEntry>);

struct BindGroupLayoutDescriptor {
  Head head{};
  std::size_t count = 0;
  const LayoutEntry* entries = nullptr;
};

struct PipelineLayoutDescriptor {
  Head head{};
  std::size_t count = 0;
  void* const* layouts = nullptr;
  std::uint32_t padding = 0;
};

struct PipelineDescriptor {
  Head head{};
  void* layout = nullptr;
  void* next = nullptr;
  void* module = nullptr;
  Text entry{};
  std::array<std::uint64_t, 2> padding{};
};

struct BindGroupEntry {
  void* next = nullptr;
  std::uint32_t binding = 0;
  void* buffer = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::array<std::uint64_t, 2> padding{};
};

struct BindGroupDescriptor {
  Head head{};
  void* layout = nullptr;
  std::size_t count = 0;
  const BindGroupEntry* entries = nullptr;
};

struct Future {
  std::uint64_t id;
};

using DeviceCallback = Callback<std::uint32_t, void*>;
using StatusCallback = Callback<std::uint32_t>;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

// Columns: our name, the exported symbol, its type.
// clang-format off
#define PHALANX_WGPU_FUNCTIONS(X)                                                                                  \
  X(create_instance,         wgpuCreateInstance,                       void*(const InstanceDescriptor*))           \
  X(list_adapters,           wgpuInstanceEnumerateAdapters,            std::size_t(void*, const void*, void**))    \
  X(adapter_info,            wgpuAdapterGetInfo,                       U32(void*, AdapterInfo*))                   \
  X(free_adapter_info,       wgpuAdapterInfoFreeMembers,               void(AdapterInfo))                          \
  X(adapter_limits,          wgpuAdapterGetLimits,                     U32(void*, Limits*))                        \
  X(adapter_has,             wgpuAdapterHasFeature,                    U32(void*, U32))                            \
  X(request_device,          wgpuAdapterRequestDevice,                 Future(void*, const DeviceDescriptor*,      \
                                                                              DeviceCallback))                     \
  X(get_queue,               wgpuDeviceGetQueue,                       void*(void*))                               \
  X(poll,                    wgpuDevicePoll,                           U32(void*, U32, const U64*))                \
  X(create_buffer,           wgpuDeviceCreateBuffer,                   void*(void*, const BufferDescriptor*))      \
  X(release_buffer,          wgpuBufferRelease,                        void(void*))                                \
  X(map,                     wgpuBufferMapAsync,                       Future(void*, U64, std::size_t,             \
                                                                              std::size_t, StatusCallback))        \
  X(mapped_range,            wgpuBufferGetConstMappedRange,            const void*(void*, std::size_t,             \
                                                                                   std::size_t))                   \
  X(unmap,                   wgpuBufferUnmap,                          void(void*))                                \
  X(create_module,           wgpuDeviceCreateShaderModuleTrusted,      void*(void*, const Head*, U64))             \
  X(release_module,          wgpuShaderModuleRelease,                  void(void*))                                \
  X(create_group_layout,     wgpuDeviceCreateBindGroupLayout,          void*(void*,                                \
                                                                             const BindGroupLayoutDescriptor*))    \
  X(release_group_layout,    wgpuBindGroupLayoutRelease,               void(void*))                                \
  X(create_pipeline_layout,  wgpuDeviceCreatePipelineLayout,           void*(void*,                                \
                                                                             const PipelineLayoutDescriptor*))     \
  X(release_pipeline_layout, wgpuPipelineLayoutRelease,                void(void*))                                \
  X(create_pipeline,         wgpuDeviceCreateComputePipeline,          void*(void*, const PipelineDescriptor*))    \
  X(pipeline_group_layout,   wgpuComputePipelineGetBindGroupLayout,    void*(void*, U32))                          \
  X(release_pipeline,        wgpuComputePipelineRelease,               void(void*))                                \
  X(create_group,            wgpuDeviceCreateBindGroup,                void*(void*, const BindGroupDescriptor*))   \
  X(release_group,           wgpuBindGroupRelease,                     void(void*))                                \
  X(create_encoder,          wgpuDeviceCreateCommandEncoder,           void*(void*, const void*))                  \
  X(copy,                    wgpuCommandEncoderCopyBufferToBuffer,     void(void*, void*, U64, void*, U64, U64))   \
  X(finish,                  wgpuCommandEncoderFinish,                 void*(void*, const void*))                  \
  X(release_encoder,         wgpuCommandEncoderRelease,                void(void*))                                \
  X(release_commands,        wgpuCommandBufferRelease,                 void(void*))                                \
  X(begin_pass,              wgpuCommandEncoderBeginComputePass,       void*(void*, const void*))                  \
  X(set_pipeline,            wgpuComputePassEncoderSetPipeline,        void(void*, void*))                         \
  X(set_group,               wgpuComputePassEncoderSetBindGroup,       void(void*, U32, void*, std::size_t,        \
                                                                            const U32*))                           \
  X(dispatch,                wgpuComputePassEncoderDispatchWorkgroups, void(void*, U32, U32, U32))                 \
  X(end_pass,                wgpuComputePassEncoderEnd,                void(void*))                                \
  X(release_pass,            wgpuComputePassEncoderRelease,            void(void*))                                \
  X(write,                   wgpuQueueWriteBuffer,                     void(void*, void*, U64, const void*,        \
                                                                            std::size_t))                          \
  X(submit,                  wgpuQueueSubmit,                          void(void*, std::size_t, void* const*))     \
  X(when_done,               wgpuQueueOnSubmittedWorkDone,             Future(void*, StatusCallback))
// clang-format on

struct Api {
#define PHALANX_ROW(name, symbol, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  PHALANX_WGPU_FUNCTIONS(PHALANX_ROW)
#undef PHALANX_ROW
};

/// Loads the library the first time. Throws core::LibraryError, also for another major version.
[[nodiscard]] const Api& api();

}  // namespace phalanx::backend::wgpu
