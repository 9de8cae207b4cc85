// The sizes of a launch, and whether to split a plan into two.
#include "core/shapes.hpp"
#include "kernel/schedule_rules.hpp"

namespace phalanx::kernel {

using core::ceil_div;

AxisRange dealt_axes(const Plan& plan, const Schedule& schedule, Group group) {
  if (!schedule.flat || group == Group::Inner) return plan.range(group);
  return {0, group == Group::Row ? 0 : plan.range(Group::Column).last};
}

std::int64_t dealt_count(const Plan& plan, const Schedule& schedule, Group group) {
  if (!schedule.flat || group == Group::Inner) return plan.count(group);
  return group == Group::Row ? 1 : plan.count(Group::Row) * plan.count(Group::Column);
}

Geometry geometry(const Plan& plan, const Schedule& schedule, const GpuShape& gpu) {
  const std::int64_t columns = dealt_count(plan, schedule, Group::Column);
  Geometry g{columns, 1, 0, 0};
  if (schedule.column_runs) g.span = plan.span != 0 ? plan.span : schedule.column_step();
  g.runs = ceil_div(columns, g.span);
  g.tiles = ceil_div(dealt_count(plan, schedule, Group::Row), schedule.tile_rows()) * g.runs;
  g.groups =
      schedule.tile_loop ? std::min(g.tiles, std::int64_t{gpu.processors} * schedule.resident) : g.tiles;
  return g;
}

std::int64_t choose_span(const Plan& plan, const GpuShape& gpu) {
  if (!plan.can_split()) return 0;
  const Schedule schedule = choose_schedule(plan, gpu);
  const int size = std::max(1, schedule.threads / Schedule().threads);
  // The second launch must be worth its cost, and no thread should add so many floats that the sum drifts.
  const std::int64_t least_steps = size > 1 ? 2 : 4;
  constexpr std::int64_t kMostSteps = 1024;
  const std::int64_t step = core::round_up(schedule.column_step(), 64);
  const std::int64_t steps = plan.count(Group::Column) / step;
  if (!schedule.column_loop || steps < 4 * least_steps) return 0;
  const std::int64_t tiles = geometry(plan, schedule, gpu).tiles;
  const std::int64_t resident = std::int64_t{gpu.processors} * kGroupsPerProcessor / size;
  const bool starved = tiles < resident * (size > 1 ? 3 : 4) / 8 && !is_small(plan);
  if (!starved && (steps <= kMostSteps || schedule.lanes == 1)) return 0;
  const std::int64_t waves = size > 1 ? 2 : 4;
  return std::clamp(steps / ceil_div(waves * resident, tiles), least_steps, kMostSteps / 2) * step;
}

}  // namespace phalanx::kernel
