// The devices that wgpu finds, and what each can do.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "backend/registry.hpp"
#include "backend/wgpu/api.hpp"
#include "kernel/portable/portable.hpp"
#include "kernel/schedule.hpp"
#include "kernel/wgsl_source.hpp"

namespace phalanx::backend::wgpu {

struct Adapter {
  void* handle = nullptr;
  DeviceInfo info{};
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

/// The largest heap of the Vulkan device with these PCI numbers, or 0. wgpu does not tell.
[[nodiscard]] std::size_t vulkan_memory(std::uint32_t vendor_id, std::uint32_t device_id);

}  // namespace phalanx::backend::wgpu
