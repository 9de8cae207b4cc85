// A device's memory budget and statistics.
#pragma once

#include <cstddef>
#include <cstdint>

#include <phalanx/device.hpp>

namespace phalanx {

struct MemoryStats {
  std::size_t used_bytes = 0;      ///< In live arrays and running work.
  std::size_t reserved_bytes = 0;  ///< Held from the driver: used and cached.
  std::size_t peak_bytes = 0;      ///< The most that was reserved.
  std::size_t budget_bytes = 0;    ///< 0 when there is none.
  std::size_t device_free_bytes = 0;
  std::size_t device_total_bytes = 0;
  std::uint64_t allocations = 0;     ///< Requests served, from the cache or from the driver.
  std::uint64_t oom_recoveries = 0;  ///< Times that a full device took a request once the cache was released.
};

/// Controls the memory of one device. Get it from `Device::memory()`.
class MemoryGuard {
 public:
  /// Bounds `reserved_bytes`; 0 is no bound. A budget below what is in use stops further growth.
  void set_budget(std::size_t bytes) const;
  [[nodiscard]] MemoryStats stats() const;
  /// Lowers `peak_bytes` to `reserved_bytes`.
  void reset_peak() const;
  /// Gives all cached blocks back to the driver.
  void empty_cache() const;

 private:
  friend class Device;
  explicit MemoryGuard(Device device) : device_(device) {}

  Device device_;
};

}  // namespace phalanx
