// Asks Vulkan itself about a device's memory, of which wgpu tells nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace phalanx::backend::wgpu {

/// The largest heap of a device's own memory. Thread-safe.
class VulkanHeap {
 public:
  /// Of the device with these PCI numbers that Vulkan lists after `twins` others with the same. The first
  /// call starts an instance, which lasts as long as the process.
  [[nodiscard]] static std::optional<VulkanHeap> find(std::uint32_t vendor_id, std::uint32_t device_id,
                                                      int twins);

  [[nodiscard]] std::size_t total_bytes() const { return bytes_; }
  /// What no process has taken. Nothing if the driver does not tell, after a fork, and during exit.
  [[nodiscard]] std::optional<std::size_t> free_bytes() const;

 private:
  VulkanHeap() = default;

  void* device_ = nullptr;
  std::size_t number_ = 0;
  std::size_t bytes_ = 0;
  bool has_budget_ = false;
};

}  // namespace phalanx::backend::wgpu
