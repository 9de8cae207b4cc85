#include "exec/guarded_device.hpp"

#include <numeric>
#include <utility>

namespace phalanx::testing {

void GuardedDevice::SetUp() {
  OnEachDevice::SetUp();
  if (IsSkipped()) return;
  scope_.emplace(device());
  memory().empty_cache();
}

void GuardedDevice::TearDown() {
  if (!scope_) return;
  for (const std::string& name : hooks_) memory().remove_hook(name);
  memory().on_pressure({});
  memory().set_oom_policy(Fail{});
  if (can_spill()) memory().set_spill(0);
  memory().set_budget(0);
  memory().empty_cache();
}

std::size_t GuardedDevice::live_bytes() const {
  synchronize(device());
  const MemoryStats stats = memory().stats();
  return stats.used_bytes + stats.spilled_bytes;
}

void GuardedDevice::allow(std::size_t bytes) const {
  memory().empty_cache();
  memory().set_budget(memory().stats().reserved_bytes + bytes);
  memory().reset_peak();
}

bool GuardedDevice::kept_budget() const {
  const MemoryStats stats = memory().stats();
  return stats.peak_bytes <= stats.budget_bytes;
}

void GuardedDevice::add_hook(const std::string& name, std::function<void(std::size_t)> hook, int priority) {
  memory().add_hook(name, std::move(hook), priority);
  hooks_.push_back(name);
}

Array block(std::size_t bytes, int first) {
  std::vector<int> values(bytes / sizeof(int));
  std::iota(values.begin(), values.end(), first);
  return asarray(values);
}

bool counts_from(const Array& x, int first) {
  for (const int value : ints(x)) {
    if (value != first++) return false;
  }
  return true;
}

INSTANTIATE_TEST_SUITE_P(Memory, GuardedDevice, ::testing::ValuesIn(real_device_names()), name_of_test);

}  // namespace phalanx::testing
