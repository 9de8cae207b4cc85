// Our declarations of wgpu-native agree with its headers, where those are installed.
#include <gtest/gtest.h>

#if (PHALANX_VULKAN || PHALANX_METAL) && __has_include(<wgpu.h>)
#include <wgpu.h>

#include <cstddef>
#include <string>
#include <type_traits>

#include "backend/wgpu/api.hpp"
#include "same_member.hpp"

namespace phalanx::backend::wgpu {
namespace {

template <class T>
std::string passing() {
  if constexpr (std::is_void_v<T>) {
    return "void";
  } else {
    return (std::is_pointer_v<T> ? "*"
            : std::is_class_v<T> ? "struct"
                                 : "integer") +
           std::to_string(sizeof(T));
  }
}

template <class Result, class... Parameters>
std::string signature(Result (* /*function*/)(Parameters...)) {
  return (passing<Result>() + ... + passing<Parameters>().insert(0, " "));
}

TEST(WgpuApi, FunctionsMatch) {
#define PHALANX_ROW(name, symbol, ...) \
  EXPECT_EQ(signature(Api().name), signature(static_cast<decltype(&symbol)>(nullptr))) << #symbol;
  PHALANX_WGPU_FUNCTIONS(PHALANX_ROW);
#undef PHALANX_ROW
  EXPECT_EQ(signature(DeviceCallback().function), signature(WGPURequestDeviceCallback()));
  EXPECT_EQ(signature(StatusCallback().function), signature(WGPUBufferMapCallback()));
  EXPECT_EQ(signature(StatusCallback().function), signature(WGPUQueueWorkDoneCallback()));
  EXPECT_EQ(signature(DeviceDescriptor().lost.function), signature(WGPUDeviceLostCallback()));
  EXPECT_EQ(signature(ErrorCallback().function), signature(WGPUUncapturedErrorCallback()));
}

TEST(WgpuApi, ConstantsMatch) {
#define PHALANX_ROW(name, vendor_name, value) \
  EXPECT_EQ(name, static_cast<std::uint32_t>(vendor_name)) << #vendor_name;
  PHALANX_WGPU_CONSTANTS(PHALANX_ROW);
#undef PHALANX_ROW
}

TEST(WgpuApi, StructsMatch) {
  SAME(Text, length, WGPUStringView, length);
  SAME(Chain, type, WGPUChainedStruct, sType);
  SAME(Head, label, WGPUShaderModuleDescriptor, label);
  SAME(InstanceExtras, backends, WGPUInstanceExtras, backends);
  SAME(InstanceExtras, flags, WGPUInstanceExtras, flags);
  SAME(InstanceDescriptor, next, WGPUInstanceDescriptor, nextInChain);
  SAME(AdapterInfo, device, WGPUAdapterInfo, device);
  SAME(AdapterInfo, description, WGPUAdapterInfo, description);
  SAME(AdapterInfo, type, WGPUAdapterInfo, adapterType);
  SAME(AdapterInfo, vendor_id, WGPUAdapterInfo, vendorID);
  SAME(AdapterInfo, device_id, WGPUAdapterInfo, deviceID);
  SAME(AdapterInfo, least_subgroup, WGPUAdapterInfo, subgroupMinSize);
  SAME(Limits, storage_buffers, WGPULimits, maxStorageBuffersPerShaderStage);
  SAME(Limits, binding_bytes, WGPULimits, maxStorageBufferBindingSize);
  SAME(Limits, storage_alignment, WGPULimits, minStorageBufferOffsetAlignment);
  SAME(Limits, buffer_bytes, WGPULimits, maxBufferSize);
  SAME(Limits, shared_bytes, WGPULimits, maxComputeWorkgroupStorageSize);
  SAME(Limits, threads, WGPULimits, maxComputeInvocationsPerWorkgroup);
  SAME(Limits, groups_by_axis, WGPULimits, maxComputeWorkgroupsPerDimension);
  SAME(StatusCallback, mode, WGPUBufferMapCallbackInfo, mode);
  SAME(StatusCallback, function, WGPUBufferMapCallbackInfo, callback);
  SAME(StatusCallback, user, WGPUBufferMapCallbackInfo, userdata1);
  SAME(ErrorCallback, function, WGPUUncapturedErrorCallbackInfo, callback);
  SAME(ErrorCallback, user, WGPUUncapturedErrorCallbackInfo, userdata1);
  SAME(DeviceDescriptor, features, WGPUDeviceDescriptor, requiredFeatures);
  SAME(DeviceDescriptor, limits, WGPUDeviceDescriptor, requiredLimits);
  SAME(DeviceDescriptor, lost, WGPUDeviceDescriptor, deviceLostCallbackInfo);
  SAME(DeviceDescriptor, error, WGPUDeviceDescriptor, uncapturedErrorCallbackInfo);
  SAME(BufferDescriptor, usage, WGPUBufferDescriptor, usage);
  SAME(BufferDescriptor, bytes, WGPUBufferDescriptor, size);
  SAME(WgslSource, code, WGPUShaderSourceWGSL, code);
  SAME(LayoutEntry, binding, WGPUBindGroupLayoutEntry, binding);
  SAME(LayoutEntry, stages, WGPUBindGroupLayoutEntry, visibility);
  SAME(LayoutEntry, type, WGPUBindGroupLayoutEntry, buffer.type);
  SAME(LayoutEntry, has_dynamic_offset, WGPUBindGroupLayoutEntry, buffer.hasDynamicOffset);
  SAME(BindGroupLayoutDescriptor, entries, WGPUBindGroupLayoutDescriptor, entries);
  SAME(PipelineLayoutDescriptor, layouts, WGPUPipelineLayoutDescriptor, bindGroupLayouts);
  SAME(PipelineDescriptor, layout, WGPUComputePipelineDescriptor, layout);
  SAME(PipelineDescriptor, module, WGPUComputePipelineDescriptor, compute.module);
  SAME(PipelineDescriptor, entry, WGPUComputePipelineDescriptor, compute.entryPoint);
  SAME(BindGroupEntry, binding, WGPUBindGroupEntry, binding);
  SAME(BindGroupEntry, buffer, WGPUBindGroupEntry, buffer);
  SAME(BindGroupEntry, offset, WGPUBindGroupEntry, offset);
  SAME(BindGroupEntry, bytes, WGPUBindGroupEntry, size);
  SAME(BindGroupDescriptor, layout, WGPUBindGroupDescriptor, layout);
  SAME(BindGroupDescriptor, entries, WGPUBindGroupDescriptor, entries);
}

}  // namespace
}  // namespace phalanx::backend::wgpu

#else

TEST(WgpuApi, MatchesTheHeaders) { GTEST_SKIP() << "wgpu-native's headers are not installed"; }

#endif
