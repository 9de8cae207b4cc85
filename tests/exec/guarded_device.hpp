// A fixture for what is reached through a Device, which a simulated GPU lacks.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ops/kernels/rig.hpp"

namespace phalanx::testing {

inline constexpr std::size_t kMiB = std::size_t{1} << 20U;

/// Makes each real device the default, and afterwards puts its guard back as it was.
class GuardedDevice : public OnEachDevice {
 protected:
  void SetUp() override;
  void TearDown() override;

  [[nodiscard]] Device device() const { return context().device; }
  [[nodiscard]] MemoryGuard memory() const { return device().memory(); }
  [[nodiscard]] bool can_spill() const { return device().accelerator() != Accelerator::Cpu; }
  /// In arrays and graphs, on the device or spilled.
  [[nodiscard]] std::size_t live_bytes() const;
  /// Sets a budget of so much beyond what is held now.
  void allow(std::size_t bytes) const;
  [[nodiscard]] bool kept_budget() const;
  /// Until the test ends.
  void add_hook(const std::string& name, std::function<void(std::size_t)> hook, int priority = 0);

 private:
  std::optional<DeviceScope> scope_;
  std::vector<std::string> hooks_;
};

/// An evaluated int32 array of so many bytes, which counts up from `first`.
Array block(std::size_t bytes, int first = 0);
bool counts_from(const Array& x, int first);

}  // namespace phalanx::testing
