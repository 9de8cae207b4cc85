#include "backend/wgpu/vulkan_memory.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

#include "backend/wgpu/vulkan_api.hpp"
#include "core/exit.hpp"
#include "core/library.hpp"
#include "core/system.hpp"

namespace phalanx::backend::wgpu {
namespace {

using namespace vulkan;

/// What one of Vulkan's functions lists, or nothing if it fails.
template <class Item, class... Arguments, class Function>
std::vector<Item> listed(Function function, Arguments... arguments) {
  std::uint32_t count = 0;
  if (function(arguments..., &count, nullptr) < 0) return {};
  std::vector<Item> items(count);
  items.resize(count == 0 || function(arguments..., &count, items.data()) < 0 ? 0 : count);
  return items;
}

struct Instance {
  Instance() {
    int (*create)(const InstanceInfo*, const void*, void**) = nullptr;
    int (*list_devices)(void*, std::uint32_t*, void**) = nullptr;
    try {
      const core::Library library({"", {"libvulkan.so.1"}, {}, {}});
      library.bind(create, "vkCreateInstance");
      library.bind(list_devices, "vkEnumeratePhysicalDevices");
      library.bind(list_extensions, "vkEnumerateDeviceExtensionProperties");
      library.bind(get_properties, "vkGetPhysicalDeviceProperties");
      library.bind(get_memory, "vkGetPhysicalDeviceMemoryProperties");
      library.bind(get_chained_memory, "vkGetPhysicalDeviceMemoryProperties2");
    } catch (const core::LibraryError&) {
      return;
    }
    const ApplicationInfo application;
    const InstanceInfo info{.application = &application};
    if (create(&info, nullptr, &handle) == 0) devices = listed<void*>(list_devices, handle);
  }

  unsigned generation = core::fork_generation();
  void* handle = nullptr;
  std::vector<void*> devices;
  int (*list_extensions)(void*, const char*, std::uint32_t*, Extension*) = nullptr;
  void (*get_properties)(void*, Properties*) = nullptr;
  void (*get_memory)(void*, Memory*) = nullptr;
  void (*get_chained_memory)(void*, ChainedMemory*) = nullptr;
};

/// Never destroyed, since its driver may be gone by then.
const Instance& instance() {
  static const auto& started = *new Instance;
  return started;
}

}  // namespace

std::optional<VulkanHeap> VulkanHeap::find(std::uint32_t vendor_id, std::uint32_t device_id, int twins) {
  const Instance& api = instance();
  if (api.generation != core::fork_generation()) return std::nullopt;
  for (void* device : api.devices) {
    Properties properties;
    api.get_properties(device, &properties);
    if (properties.vendor_id != vendor_id || properties.device_id != device_id || twins-- > 0) continue;
    VulkanHeap heap;
    heap.device_ = device;
    Memory memory;
    api.get_memory(device, &memory);
    for (std::size_t number = 0; number < memory.heap_count; ++number) {
      const auto& [bytes, flags] = memory.heaps.at(number);
      if ((flags & kDeviceLocal) == 0 || bytes <= heap.bytes_) continue;
      heap.number_ = number;
      heap.bytes_ = bytes;
    }
    heap.has_budget_ = properties.version >= kVersion11 &&
                       std::ranges::any_of(listed<Extension>(api.list_extensions, device, nullptr),
                                           [](const Extension& one) {
                                             return std::string_view(one.name.data()) == kBudgetExtension;
                                           });
    return heap.bytes_ != 0 ? std::optional(heap) : std::nullopt;
  }
  return std::nullopt;
}

std::optional<std::size_t> VulkanHeap::free_bytes() const {
  if (!has_budget_ || instance().generation != core::fork_generation() || core::is_exiting())
    return std::nullopt;
  Budgets budgets;
  ChainedMemory memory{.next = &budgets, .memory = {}};
  instance().get_chained_memory(device_, &memory);
  const std::size_t allowed = std::min<std::size_t>(budgets.allowed.at(number_), bytes_);
  return allowed - std::min<std::size_t>(budgets.used.at(number_), allowed);
}

}  // namespace phalanx::backend::wgpu
