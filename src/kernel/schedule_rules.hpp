// What the files that choose a schedule have in common.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernel/schedule.hpp"

namespace phalanx::kernel {

/// Groups of the usual size that one processor holds at once, about.
inline constexpr int kGroupsPerProcessor = 8;

/// Whether the launch costs more than the work. A few plain kernels serve all such sizes.
[[nodiscard]] inline bool is_small(const Plan& plan) {
  constexpr std::int64_t kIterations = 1 << 15;
  return plan.count(Group::Row) < kIterations / plan.count(Group::Column) / plan.count(Group::Inner);
}

[[nodiscard]] inline int power_of_two(std::int64_t at_least, int at_most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<std::uint64_t>(std::min<std::int64_t>(at_least, at_most))));
}

/// The widest access that helps along the last axis of `group`.
[[nodiscard]] int access_width(const Plan& plan, Group group);

/// For a plan that reduces its columns, and is not small.
void schedule_reduction(const Plan& plan, const GpuShape& gpu, Schedule& s);

}  // namespace phalanx::kernel
