// Asks Vulkan itself how large a device's memory is.
#include <algorithm>
#include <array>
#include <span>

#include "backend/wgpu/adapters.hpp"
#include "core/library.hpp"

namespace phalanx::backend::wgpu {
namespace {

/// VkInstanceCreateInfo
struct InstanceInfo {
  std::uint32_t type = 1;
  std::array<std::uint64_t, 7> padding{};
};

/// VkPhysicalDeviceProperties
struct Properties {
  std::array<std::uint32_t, 2> versions;
  std::uint32_t vendor_id;
  std::uint32_t device_id;
  std::array<std::uint64_t, 101> padding;
};

/// VkPhysicalDeviceMemoryProperties
struct Memory {
  struct Heap {
    std::uint64_t bytes;
    std::uint32_t flags;
  };
  static constexpr std::uint32_t kDeviceLocal = 1;

  std::array<std::uint32_t, 65> types;
  std::uint32_t heap_count;
  std::array<Heap, 16> heaps;
};

}  // namespace

std::size_t vulkan_memory(std::uint32_t vendor_id, std::uint32_t device_id) {
  int (*create)(const InstanceInfo*, const void*, void**) = nullptr;
  void (*destroy)(void*, const void*) = nullptr;
  int (*list)(void*, std::uint32_t*, void**) = nullptr;
  void (*get_properties)(void*, Properties*) = nullptr;
  void (*get_memory)(void*, Memory*) = nullptr;
  try {
    const core::Library library({"", {"libvulkan.so.1"}, {}, {}});
    library.bind(create, "vkCreateInstance");
    library.bind(destroy, "vkDestroyInstance");
    library.bind(list, "vkEnumeratePhysicalDevices");
    library.bind(get_properties, "vkGetPhysicalDeviceProperties");
    library.bind(get_memory, "vkGetPhysicalDeviceMemoryProperties");
  } catch (const core::LibraryError&) {
    return 0;
  }
  const InstanceInfo info;
  void* instance = nullptr;
  if (create(&info, nullptr, &instance) != 0) return 0;
  std::array<void*, 64> devices{};
  auto count = static_cast<std::uint32_t>(devices.size());
  if (list(instance, &count, devices.data()) < 0) count = 0;
  std::size_t largest = 0;
  for (void* device : std::span(devices).first(count)) {
    Properties properties{};
    get_properties(device, &properties);
    if (properties.vendor_id != vendor_id || properties.device_id != device_id) continue;
    Memory memory{};
    get_memory(device, &memory);
    for (const Memory::Heap& heap : std::span(memory.heaps).first(memory.heap_count)) {
      if ((heap.flags & Memory::kDeviceLocal) != 0) largest = std::max<std::size_t>(largest, heap.bytes);
    }
  }
  destroy(instance, nullptr);
  return largest;
}

}  // namespace phalanx::backend::wgpu
