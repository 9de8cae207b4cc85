// The devices that wgpu finds, and what each can do.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "backend/registry.hpp"
#include "backend/wgpu/api.hpp"
#include "backend/wgpu/vulkan_memory.hpp"
#include "kernel/portable/portable.hpp"
#include "kernel/schedule.hpp"
#include "kernel/wgsl_source.hpp"

namespace phalanx::backend::wgpu {

struct Adapter {
  void* handle = nullptr;
  DeviceInfo info{};
  std::optional<VulkanHeap> heap;       ///< Of a discrete card.
  std::vector<std::uint32_t> features;  ///< Those to ask for.
  Limits limits;                        ///< Likewise.
  kernel::GpuShape shape{};
  kernel::portable::Abilities abilities;
  kernel::WgslDialect dialect;
  Traits traits;
  bool exit_hangs_after_fork = false;  ///< Its driver's destructors wait for a lock of the parent's.
};

struct Adapters {
  std::vector<Adapter> usable;
  std::string reason;       ///< Why there are none.
  unsigned generation = 0;  ///< Of the process that found them.
};

/// Of Vulkan or Metal. The first call starts the driver. Throws core::LibraryError. Thread-safe.
[[nodiscard]] const Adapters& adapters(Accelerator accelerator);

}  // namespace phalanx::backend::wgpu
