#include "kernel/schedule.hpp"

#include <algorithm>
#include <bit>

#include "core/shapes.hpp"
#include "kernel/ir.hpp"

namespace phalanx::kernel {
namespace {

using core::ceil_div;

/// Below this many iterations the launch costs more than the work, so a few plain kernels serve all sizes.
constexpr std::int64_t kSmallWork = 1 << 15;
/// Of 32 bits, with room for steps past the end.
constexpr std::int64_t kMostNarrowIndex = (std::int64_t{1} << 31U) - (1 << 24);
constexpr int kAccessBytes = 16;
constexpr int kMaxLanes = 512;
/// The most columns that a thread keeps in registers.
constexpr int kMaxResident = 32;
/// An inner reduction up to this long is compiled for its exact length, so that its operands stay in
/// registers.
constexpr int kMaxUnrolledInner = 64;
constexpr int kPrivateBytes = 16 << 10;
/// Groups that one processor holds at once, about.
constexpr int kGroupsPerProcessor = 8;

int power_of_two(std::int64_t at_least, int at_most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<std::uint64_t>(std::min<std::int64_t>(at_least, at_most))));
}

/// The widest access that helps along the last axis of `group`.
int access_width(const Plan& plan, Group group) {
  const std::size_t axis = plan.last_axis(group);
  std::size_t widest = 0;
  for (const Value& value : plan.values) {
    if (value.kind == Value::Kind::Load && value.at.stride(axis) == 1)
      widest = std::max(widest, itemsize(value.dtype));
  }
  const auto stores_along = [&](const Store& store) {
    return group == Group::Column && store.at.stride(axis) == 1;
  };
  for (const Store& store : plan.stores) {
    if (stores_along(store)) widest = std::max(widest, itemsize(plan[store.value].dtype));
  }
  if (widest == 0) return 1;
  int width = std::min(ir::kMaxWidth, kAccessBytes / static_cast<int>(widest));
  const auto fits = [&] {
    return plan.axes[axis].extent % width == 0 && std::ranges::all_of(plan.stores, [&](const Store& store) {
             return !stores_along(store) || is_wide_access(store.at, 0, axis, width);
           });
  };
  while (width > 1 && !fits()) width /= 2;
  return width;
}

bool needs_wide_indices(const Plan& plan) {
  const Shape extents = plan.extents();
  return std::max({plan.count(Group::Row), plan.count(Group::Column) + plan.span, plan.count(Group::Inner)}) >
             kMostNarrowIndex ||
         plan.count(Group::Row) > kMostNarrowIndex / ceil_div(plan.count(Group::Column), 64) ||
         std::ranges::any_of(plan.bindings,
                             [](const Binding& binding) { return binding.size > kMostNarrowIndex; }) ||
         std::ranges::any_of(plan.values, [&](const Value& value) {
           return (value.kind == Value::Kind::Check && value.scale > kMostNarrowIndex) ||
                  (value.kind == Value::Kind::Position &&
                   core::reach(value.at, extents).last > kMostNarrowIndex);
         });
}

void schedule_small(const Plan& plan, Schedule& s) {
  const std::int64_t columns = plan.count(Group::Column);
  if (plan.phases() == 0) {
    s.lanes = plan.count(Group::Row) == 1 || columns > 64 ? 256 : 16;
  } else {
    // A long row would otherwise wait for one load after another.
    const bool long_rows = columns > 512;
    s.lanes = long_rows ? 256 : 32;
    s.column.unroll = long_rows ? 4 : 1;
    s.column_loop = !long_rows || columns > s.column_step();
  }
}

/// Whether some operand is read through several windows, as in a stencil.
bool reads_neighbours(const Plan& plan) {
  return std::ranges::any_of(plan.values, [&](const Value& a) {
    return a.kind == Value::Kind::Load && std::ranges::any_of(plan.values, [&](const Value& b) {
             return b.kind == Value::Kind::Load && b.binding == a.binding && a.at.strides == b.at.strides &&
                    b.at.offset > a.at.offset && b.at.offset - a.at.offset >= plan.count(Group::Column) &&
                    a.at.stride(plan.last_axis(Group::Row)) < 2 * plan.count(Group::Column);
           });
  });
}

/// A subgroup takes a patch that is several accesses long both ways, so each operand uses whole sectors.
void schedule_transposing(const Plan& plan, std::int64_t accesses, Schedule& s) {
  const bool few_rows = plan.axes[plan.last_axis(Group::Row)].extent < 8;
  s.row.width = few_rows ? 1 : access_width(plan, Group::Row);
  s.lanes = power_of_two(accesses, few_rows ? 64 : 16);
  s.column.unroll = s.column.width == 1 && accesses >= std::int64_t{s.lanes} * 4 ? 4 : 1;
}

void schedule_elementwise(const Plan& plan, Schedule& s) {
  s.column.width = plan.scatters() ? 1 : access_width(plan, Group::Column);
  const std::int64_t accesses = plan.count(Group::Column) / s.column.width;
  const std::int64_t rows = plan.count(Group::Row);
  const bool transposes = std::ranges::any_of(plan.values, [&](const Value& value) {
    return value.kind == Value::Kind::Load && value.at.stride(plan.last_axis(Group::Row)) == 1 &&
           value.at.stride(plan.last_axis(Group::Column)) != 0;
  });
  if (transposes && !plan.scatters() && (rows >= 32 || accesses >= 256))
    return schedule_transposing(plan, accesses, s);
  // Several independent accesses in each thread hide the latency of memory.
  const bool neighbours = rows >= 64 && reads_neighbours(plan);
  const int in_flight = s.column.width == 1 || (neighbours && s.column.width == 2) ? 4 : 2;
  s.flat = s.column.width == 1 && accesses > 16 && accesses < 1024 && accesses % 32 != 0 && !s.wide &&
           rows * accesses < kMostNarrowIndex;
  if (s.flat) {
    s.lanes = s.threads;
    s.column.unroll = in_flight;
    return;
  }
  s.lanes = power_of_two(accesses, s.threads);
  // Narrower tiles waste less past the end of each row.
  while (s.lanes > 32 && core::round_up(accesses, s.lanes) - accesses > accesses / 8) s.lanes /= 2;
  const std::int64_t step = std::int64_t{s.lanes} * in_flight;
  const bool long_rows = core::round_up(accesses, step) - accesses <= accesses / 16;
  // The rows of one thread share what they read of their neighbours.
  if (rows < 64 || (long_rows && !neighbours)) {
    s.column.unroll = in_flight;
  } else {
    s.row.unroll = s.column.width == 1 && accesses < s.lanes ? 2 * in_flight : in_flight;
  }
}

/// Shared memory takes the many collisions of a scatter into a small array.
void privatize(const Plan& plan, Schedule& s) {
  const Binding& target = plan.bindings[static_cast<std::size_t>(plan.stores[0].binding)];
  const int capacity = kPrivateBytes / static_cast<int>(itemsize(target.dtype));
  if (target.size > capacity) return;
  s.private_size = capacity;
  s.resident = kGroupsPerProcessor;
}

void schedule_inner(const Plan& plan, Schedule& s) {
  const AxisRange axes = plan.range(Group::Inner);
  const std::int64_t count = plan.count(Group::Inner);
  s.inner.width = access_width(plan, Group::Inner);
  s.inner_loop = axes.last - axes.first > 1 || count > kMaxUnrolledInner;
  if (!s.inner_loop) s.inner.unroll = static_cast<int>(count) / s.inner.width;
}

/// Each thread takes whole rows, several at once, so that it loads what they share only once.
void schedule_row_per_thread(const Plan& plan, Schedule& s) {
  s.threads = 128;
  s.column_loop = true;
  // A row that is too long for registers is loaded again for each step, so a step takes many columns.
  if (s.inner_loop) s.column.unroll = 16;
  if (plan.count(Group::Row) < 1 << 18) return;
  s.row.unroll = s.inner_loop || s.inner.slots() > 16 ? 2 : 4;
  if (s.inner.slots() > 32) s.row.unroll = 1;
}

/// A row's `accesses` in the fewest equal steps of at most `most` for each lane.
void take_in_steps(std::int64_t accesses, int most, Schedule& s) {
  const std::int64_t needed = ceil_div(accesses, s.lanes);
  const std::int64_t steps = ceil_div(needed, most);
  const auto least = static_cast<int>(ceil_div(needed, steps));
  // Large odd counts are left out, so that fewer kernels serve all lengths.
  s.column.unroll = steps > 4 ? most : least <= 6 ? least : static_cast<int>(core::round_up(least, 2));
  s.column_loop = steps > 1;
  if (!s.column_loop) s.sure_runs = s.column.unroll - (s.column.unroll <= 6 ? 1 : 2);
}

/// A problem of a few microseconds has no time for a second launch. Narrow tiles with many lanes reach all
/// processors, and have all their loads under way at once. False if that would take several steps.
bool schedule_narrow_tiles(const Plan& plan, const GpuShape& gpu, Schedule& s) {
  constexpr int kMostAccesses = 12;
  const std::int64_t accesses = plan.count(Group::Row) / s.row.width;
  const std::int64_t columns = plan.count(Group::Column);
  const int sector = power_of_two(accesses, 8 / s.row.width);
  const auto share = static_cast<int>(
      std::bit_floor(static_cast<std::uint64_t>(std::min<std::int64_t>(accesses / gpu.processors, 32))));
  const int row_threads = std::max(sector, share);
  const int lanes = power_of_two(ceil_div(columns, 2), kMaxLanes / row_threads);
  if (row_threads == 32 || columns > std::int64_t{lanes} * kMostAccesses || lanes * row_threads < 64)
    return false;
  s.lanes = lanes;
  s.threads = lanes * row_threads;
  take_in_steps(columns, kMostAccesses, s);
  return true;
}

void schedule_across_rows(const Plan& plan, const GpuShape& gpu, Schedule& s) {
  s.lanes_apart = true;
  s.row.width = access_width(plan, Group::Row);
  if (plan.count(Group::Inner) == 1 && plan.span == 0 && schedule_narrow_tiles(plan, gpu, s)) return;
  s.column_loop = true;
  s.column.unroll = s.inner.slots() > 1 ? 1 : s.row.width == 1 ? 8 : 4;
  // Rows that make several passes cannot be split, so each takes more lanes.
  if (!plan.can_split() && s.row.width < 4) s.threads = kMaxLanes;
  const std::int64_t accesses = plan.count(Group::Row) / s.row.width;
  const std::int64_t plenty = std::int64_t{gpu.processors} * 4;
  int row_threads = plan.can_split() || accesses / 32 >= plenty ? 32 : 32 / s.row.width;
  // A tile that takes all the rows reads one stretch of memory, with no sector cut in two.
  if (accesses / s.threads >= plenty || (plan.can_split() && accesses <= s.threads)) row_threads = s.threads;
  s.lanes = std::min(s.threads / power_of_two(accesses, row_threads),
                     power_of_two(ceil_div(plan.count(Group::Column), s.column.unroll), s.threads));
}

/// Several passes over rows that are too long for registers. Few rows are under way at once, each with many
/// lanes, so that a later pass finds its row in a cache.
void schedule_long_rows(std::int64_t accesses, const GpuShape& gpu, Schedule& s) {
  s.lanes = accesses * s.column.width > kMaxLanes * kMaxResident ? gpu.most_threads : kMaxLanes;
  s.turns_back = true;
  take_in_steps(accesses, s.column.width == 1 ? 26 : 8, s);
}

void schedule_along_rows(const Plan& plan, const GpuShape& gpu, Schedule& s) {
  const bool has_inner = plan.count(Group::Inner) > 1;
  s.column.width = has_inner ? 1 : access_width(plan, Group::Column);
  const std::int64_t accesses = plan.count(Group::Column) / s.column.width;
  const int in_flight = s.column.width == 1 ? 8 : 4;
  // Registers pay for themselves when a second pass would load the row again.
  const int most = has_inner ? 2 : plan.can_split() ? in_flight : std::min(16, kMaxResident / s.column.width);
  s.lanes = accesses <= 32 ? power_of_two(accesses, 32)
                           : std::max(32, power_of_two(ceil_div(accesses, in_flight), kMaxLanes));
  // A large group that loads little spends too much of its time at barriers.
  if (!plan.can_split() && s.lanes == kMaxLanes && accesses <= std::int64_t{kMaxLanes} * 3) s.lanes /= 2;
  // Few rows leave processors idle, so each thread had better wait for less.
  const std::int64_t spare_lanes = std::int64_t{gpu.processors} * s.threads / plan.count(Group::Row);
  while (s.lanes < std::min<std::int64_t>({accesses, spare_lanes, kMaxLanes})) s.lanes *= 2;
  if (plan.span == 0 && accesses <= std::int64_t{s.lanes} * most) {
    take_in_steps(accesses, most, s);
    if (s.lanes <= 32 && !has_inner) s.row.unroll = std::max(1, in_flight / s.column.unroll);
  } else if (!plan.can_split() && !has_inner) {
    schedule_long_rows(accesses, gpu, s);
  } else {
    s.column_loop = true;
    s.column.unroll = has_inner ? 1 : in_flight;
    if (plan.can_split()) s.lanes = std::min(s.lanes, s.threads);
  }
  s.threads = std::max(s.threads, s.lanes);
}

}  // namespace

bool is_wide_access(const core::Affine& at, std::int64_t scale, std::size_t axis, int width) {
  for (std::size_t other = 0; other < at.strides.size(); ++other) {
    if (other != axis && at.strides[other] % width != 0) return false;
  }
  return width > 1 && at.stride(axis) == 1 && at.offset % width == 0 && scale % width == 0;
}

Schedule choose_schedule(const Plan& plan, const GpuShape& gpu) {
  Schedule s;
  s.wide = needs_wide_indices(plan);
  s.column_runs = plan.phases() == 0 || plan.span != 0;
  s.inner_loop = plan.count(Group::Inner) > 1;
  const std::int64_t rows = plan.count(Group::Row);
  const bool small = rows < kSmallWork / plan.count(Group::Column) / plan.count(Group::Inner);
  s.reciprocals = !small && !s.wide;
  if (small) {
    schedule_small(plan, s);
  } else if (plan.phases() == 0) {
    schedule_elementwise(plan, s);
    if (plan.scatters()) privatize(plan, s);
  } else {
    if (s.inner_loop) schedule_inner(plan, s);
    if (plan.count(Group::Inner) > 1 && !plan.stores_columns() && rows >= 1 << 15) {
      schedule_row_per_thread(plan, s);
    } else if (plan.rows_are_closer()) {
      schedule_across_rows(plan, gpu, s);
    } else {
      schedule_along_rows(plan, gpu, s);
    }
  }
  if (s.wide && s.resident == 0) s.resident = kGroupsPerProcessor * 1024;
  s.tile_loop = s.resident != 0;
  s.whole_steps = !small && s.column.unroll > 1 && (s.column_loop || s.column_runs) &&
                  dealt_count(plan, s, Group::Column) >= s.column_step();
  return s;
}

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
  // The second launch must be worth its cost, and no thread should add so many floats that the sum drifts.
  constexpr std::int64_t kLeastSteps = 4;
  constexpr std::int64_t kMostSteps = 1024;
  if (!plan.can_split()) return 0;
  const Schedule schedule = choose_schedule(plan, gpu);
  const std::int64_t step = core::round_up(schedule.column_step(), 64);
  const std::int64_t steps = plan.count(Group::Column) / step;
  if (!schedule.column_loop || steps < 4 * kLeastSteps) return 0;
  const std::int64_t tiles = geometry(plan, schedule, gpu).tiles;
  const std::int64_t resident = std::int64_t{gpu.processors} * kGroupsPerProcessor;
  const bool starved =
      tiles < resident / 2 && !(plan.count(Group::Row) < kSmallWork / plan.count(Group::Column));
  if (!starved && (steps <= kMostSteps || schedule.lanes == 1)) return 0;
  return std::clamp(steps / ceil_div(4 * resident, tiles), kLeastSteps, kMostSteps / 2) * step;
}

}  // namespace phalanx::kernel
