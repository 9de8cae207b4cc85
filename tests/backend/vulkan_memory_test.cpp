// What we ask of Vulkan itself: our declarations, where its headers are installed, and its answers.
#include <gtest/gtest.h>

#if PHALANX_VULKAN
#include <sys/wait.h>
#include <unistd.h>

#include "backend/wgpu/adapters.hpp"
#include "backend/wgpu/vulkan_api.hpp"
#include "same_member.hpp"
#if __has_include(<vulkan/vulkan_core.h>)
#include <vulkan/vulkan_core.h>
#endif

namespace phalanx::backend::wgpu::vulkan {
namespace {

TEST(VulkanMemory, DeclarationsMatch) {
#ifdef VK_EXT_memory_budget
  SAME(ApplicationInfo, version, VkApplicationInfo, apiVersion);
  SAME(InstanceInfo, application, VkInstanceCreateInfo, pApplicationInfo);
  SAME(Properties, version, VkPhysicalDeviceProperties, apiVersion);
  SAME(Properties, vendor_id, VkPhysicalDeviceProperties, vendorID);
  SAME(Properties, device_id, VkPhysicalDeviceProperties, deviceID);
  SAME(Extension, name, VkExtensionProperties, extensionName);
  SAME(Heap, bytes, VkMemoryHeap, size);
  SAME(Heap, flags, VkMemoryHeap, flags);
  SAME(Memory, heap_count, VkPhysicalDeviceMemoryProperties, memoryHeapCount);
  SAME(Memory, heaps, VkPhysicalDeviceMemoryProperties, memoryHeaps);
  SAME(Budgets, allowed, VkPhysicalDeviceMemoryBudgetPropertiesEXT, heapBudget);
  SAME(Budgets, used, VkPhysicalDeviceMemoryBudgetPropertiesEXT, heapUsage);
  SAME(ChainedMemory, next, VkPhysicalDeviceMemoryProperties2, pNext);
  SAME(ChainedMemory, memory, VkPhysicalDeviceMemoryProperties2, memoryProperties);
  EXPECT_EQ(ApplicationInfo().type, VK_STRUCTURE_TYPE_APPLICATION_INFO);
  EXPECT_EQ(InstanceInfo().type, VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
  EXPECT_EQ(Budgets().type, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
  EXPECT_EQ(ChainedMemory().type, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2);
  EXPECT_EQ(kVersion11, VK_API_VERSION_1_1);
  EXPECT_EQ(kDeviceLocal, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT);
  EXPECT_STREQ(kBudgetExtension, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
#else
  GTEST_SKIP() << "Vulkan's headers are not installed";
#endif
}

TEST(VulkanMemory, TellsWhatIsFreeButNotInAFork) {
  if (const Probe& found = probe(Accelerator::Vulkan); found.devices.empty()) GTEST_SKIP() << found.reason;
  AdapterInfo info;
  ASSERT_EQ(api().adapter_info(adapters(Accelerator::Vulkan).usable[0].handle, &info), kSuccess);
  api().free_adapter_info(info);
  EXPECT_FALSE(VulkanHeap::find(info.vendor_id, info.device_id, 1000));
  EXPECT_FALSE(VulkanHeap::find(~info.vendor_id, info.device_id, 0));
  const auto heap = VulkanHeap::find(info.vendor_id, info.device_id, 0);
  ASSERT_TRUE(heap);
  EXPECT_GE(heap->total_bytes(), 256U << 20U);

  const auto free = heap->free_bytes();
  if (!free) GTEST_SKIP() << "the driver lacks " << kBudgetExtension;
  EXPECT_GT(*free, 0U);
  EXPECT_LE(*free, heap->total_bytes());
  const pid_t child = fork();
  if (child == 0) _exit(heap->free_bytes() ? 1 : 0);
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace phalanx::backend::wgpu::vulkan

#endif
