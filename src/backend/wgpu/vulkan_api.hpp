// Our own declarations of the little of Vulkan that we call ourselves. A test compares them with its headers.
#pragma once

#include <array>
#include <cstdint>

namespace phalanx::backend::wgpu::vulkan {

inline constexpr std::uint32_t kVersion11 = (1U << 22U) | (1U << 12U);
inline constexpr std::uint32_t kDeviceLocal = 1;
inline constexpr const char* kBudgetExtension = "VK_EXT_memory_budget";

struct ApplicationInfo {
  std::uint32_t type = 0;
  std::array<std::uint64_t, 4> padding1{};
  std::uint32_t padding2 = 0;
  std::uint32_t version = kVersion11;
};

struct InstanceInfo {
  std::uint32_t type = 1;
  std::array<std::uint64_t, 2> padding1{};
  const ApplicationInfo* application = nullptr;
  std::array<std::uint64_t, 4> padding2{};
};

struct Properties {
  std::uint32_t version = 0;
  std::uint32_t driver_version = 0;
  std::uint32_t vendor_id = 0;
  std::uint32_t device_id = 0;
  std::array<std::uint64_t, 101> padding{};
};

struct Extension {
  std::array<char, 256> name{};
  std::uint32_t version = 0;
};

struct Heap {
  std::uint64_t bytes = 0;
  std::uint32_t flags = 0;
};

struct Memory {
  std::array<std::uint32_t, 65> types{};
  std::uint32_t heap_count = 0;
  std::array<Heap, 16> heaps{};
};

struct Budgets {
  std::uint32_t type = 1000237000;
  void* next = nullptr;
  std::array<std::uint64_t, 16> allowed{};  ///< What this process may hold of each heap, given the others.
  std::array<std::uint64_t, 16> used{};
};

struct ChainedMemory {
  std::uint32_t type = 1000059006;
  Budgets* next = nullptr;
  Memory memory;
};

}  // namespace phalanx::backend::wgpu::vulkan
