// A device's memory: its budget, what happens on a shortage, and statistics.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>

#include <phalanx/device.hpp>

#pragma GCC visibility push(default)
namespace phalanx {

struct MemoryStats {
  std::size_t used_bytes = 0;      ///< In live arrays, graphs and running work.
  std::size_t reserved_bytes = 0;  ///< Held from the driver: used and cached.
  std::size_t peak_bytes = 0;      ///< The most that was reserved.
  std::size_t budget_bytes = 0;    ///< 0 when there is none.
  std::size_t device_free_bytes = 0;
  std::size_t device_total_bytes = 0;
  std::uint64_t allocations = 0;     ///< Requests served, from the cache or from the driver.
  std::uint64_t oom_recoveries = 0;  ///< Times that a full device took a request after all.
  std::size_t spilled_bytes = 0;     ///< In live arrays that are on the host now.
};

/// From Low on, at least 70, 90, 95 and 100% of the budget is in use.
enum class Pressure : std::uint8_t { None, Low, Medium, High, Critical };

/// The lower-case name, such as "medium".
[[nodiscard]] std::string to_string(Pressure pressure);

/// Throws OutOfMemory at once.
struct Fail {};

/// Tries again until so much time has passed, in case another process or thread frees memory.
struct WaitAndRetry {
  double seconds = 0;
};

/// Calls `callback`, which may save the program's state, and then throws OutOfMemory.
struct CheckpointAndFail {
  std::function<void()> callback;
};

using OomPolicy = std::variant<Fail, WaitAndRetry, CheckpointAndFail>;

/// Controls the memory of one device. Get it from `Device::memory()`. Thread-safe.
///
/// A callback runs in the thread that needed the memory, with no lock held, and may use the library. What it
/// does there calls no further callbacks. If it throws, that thread's call throws CallbackFailed.
class MemoryGuard {
 public:
  /// Bounds `reserved_bytes`; 0 is no bound. A budget below what is in use stops further growth.
  void set_budget(std::size_t bytes) const;
  [[nodiscard]] MemoryStats stats() const;
  /// Lowers `peak_bytes` to `reserved_bytes`.
  void reset_peak() const;
  /// Gives all cached blocks back to the driver, and ends the reservation.
  void empty_cache() const;

  /// Takes `bytes` beyond what is in use, and keeps that total for later arrays, in place of any earlier
  /// reservation. Throws BudgetExceeded or OutOfMemory.
  void reserve(std::size_t bytes) const;

  /// On a shortage, hooks are called with the bytes that are lacking, and may drop arrays: the lowest
  /// priority first, and equals in the order added, until the request fits. Throws ValueError if the name is
  /// taken.
  void add_hook(std::string_view name, std::function<void(std::size_t bytes_short)> callback,
                int priority = 0) const;
  /// Throws ValueError if there is none of that name.
  void remove_hook(std::string_view name) const;

  /// For when the device itself is full, after the cache, the hooks and spilling. Throws ValueError for a
  /// negative time or an empty callback.
  void set_oom_policy(OomPolicy policy) const;

  /// None if there is no budget.
  [[nodiscard]] Pressure pressure() const;
  /// `callback` is told of each rise, in the call that caused it. It takes the place of the
  /// earlier one, and may be empty.
  void on_pressure(std::function<void(Pressure)> callback) const;

  /// Lets the least recently used arrays move to at most `host_bytes` of host memory, and back on use. With
  /// 0, no more do. Throws Unsupported on the CPU.
  void set_spill(std::size_t host_bytes) const;

 private:
  friend class Device;
  explicit MemoryGuard(Device device) : device_(device) {}

  Device device_;
};

}  // namespace phalanx
#pragma GCC visibility pop
