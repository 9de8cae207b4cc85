// Deals the rows and columns of a reduction to threads.
#include <set>
#include <utility>

#include "core/shapes.hpp"
#include "kernel/schedule_rules.hpp"

namespace phalanx::kernel {
namespace {

using core::ceil_div;

constexpr int kMaxLanes = 512;
/// The most columns that a thread keeps in registers.
constexpr int kMaxResident = 32;
/// An inner reduction up to this long is compiled for its exact length, so that its operands stay in
/// registers.
constexpr int kMaxUnrolledInner = 64;
/// So many columns fill a device, once they are split.
constexpr std::int64_t kLongColumn = 1 << 14;
constexpr std::size_t kLeastSharedBytes = 32 << 10;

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
  s.column_loop = steps > 1;
  s.column.unroll = steps > 4 ? most : least;
  if (s.column_loop) return;
  // Large odd counts are left out, so that fewer kernels serve all lengths.
  if (least > 6) s.column.unroll += least % 2;
  s.sure_runs = s.column.unroll - (least > 6 ? 2 : 1);
}

/// The largest group whose partial results fit the shared memory of any device.
int largest_group(const Plan& plan, const GpuShape& gpu, const Schedule& s) {
  std::set<std::pair<DType, bool>> exchanged;
  for (const Value& value : plan.values) {
    if (!value.reduces(Group::Column)) continue;
    exchanged.emplace(plan[value.args[0]].dtype, false);
    if (core::gives_position(value.reduction)) exchanged.emplace(DType::Int64, true);
  }
  std::size_t bytes = 0;
  for (const auto& buffer : exchanged) bytes += std::max<std::size_t>(itemsize(buffer.first), 4);
  int threads = gpu.most_threads;
  while (bytes * static_cast<std::size_t>(threads * s.row.slots()) > kLeastSharedBytes) threads /= 2;
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(threads)));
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
  const int most = largest_group(plan, gpu, s) / row_threads;
  const int lanes = std::max(power_of_two(ceil_div(columns, 2), std::min(most, kMaxLanes / row_threads)),
                             power_of_two(ceil_div(columns, kMostAccesses), most));
  if (row_threads == 32 || columns > std::int64_t{lanes} * kMostAccesses || lanes * row_threads < 64)
    return false;
  s.lanes = lanes;
  s.threads = lanes * row_threads;
  take_in_steps(columns, kMostAccesses, s);
  return true;
}

/// Rows that make several passes cannot be split. Their tiles are narrow, so that registers or a cache hold
/// them between passes.
void schedule_passes_across_rows(const Plan& plan, const GpuShape& gpu, Schedule& s) {
  const std::int64_t columns = plan.count(Group::Column);
  const int most_accesses = s.row.width == 1 ? 16 : 8;
  const int most = largest_group(plan, gpu, s);
  const int row_threads =
      power_of_two(plan.count(Group::Row) / s.row.width, (columns > 512 ? 16 : 32) / s.row.width);
  s.lanes = power_of_two(ceil_div(columns, most_accesses / 2), std::max(1, most / row_threads));
  s.threads = std::min(std::max(s.lanes * row_threads, s.threads), most);
  take_in_steps(columns, most_accesses, s);
  s.turns_back = s.column_loop;
  if (s.column_loop) s.resident = 1;
}

void schedule_across_rows(const Plan& plan, const GpuShape& gpu, Schedule& s) {
  const bool has_inner = plan.count(Group::Inner) > 1;
  s.lanes_apart = true;
  s.row.width = access_width(plan, Group::Row);
  if (!has_inner && plan.span == 0 && schedule_narrow_tiles(plan, gpu, s)) return;
  if (!has_inner && !plan.can_split()) return schedule_passes_across_rows(plan, gpu, s);
  s.column_loop = true;
  s.column.unroll = s.inner.slots() > 1 ? 1 : s.row.width == 1 ? 8 : 4;
  const std::int64_t accesses = plan.count(Group::Row) / s.row.width;
  if (accesses / s.threads >= std::int64_t{gpu.processors} * 4) return;
  // Large groups keep the loads that are under way close together in memory.
  const int most = has_inner ? s.threads : largest_group(plan, gpu, s);
  // A tile that takes all the rows reads one stretch of memory, with no sector cut in two.
  const bool takes_all = plan.can_split() && accesses <= 128 && plan.count(Group::Column) >= kLongColumn;
  const int row_threads = power_of_two(accesses, takes_all ? 128 : s.row.width == 4 ? 16 : 32);
  s.lanes =
      power_of_two(ceil_div(plan.count(Group::Column), s.column.unroll), std::max(1, most / row_threads));
  s.threads = std::min(std::max(s.lanes * row_threads, s.threads), most);
}

/// Several passes over rows that are too long for registers. Few rows are under way at once, each with many
/// lanes, so that a later pass finds its row in a cache.
void schedule_long_rows(const Plan& plan, const GpuShape& gpu, Schedule& s) {
  const bool fills_cache = plan.count(Group::Column) > std::int64_t{kMaxLanes} * kMaxResident;
  s.lanes = std::min(largest_group(plan, gpu, s), fills_cache ? gpu.most_threads : kMaxLanes);
  take_in_steps(plan.count(Group::Column) / s.column.width, s.column.width == 1 ? 18 : 8, s);
  s.turns_back = s.column_loop;
  if (fills_cache && s.column_loop) s.resident = 1;
}

void schedule_along_rows(const Plan& plan, const GpuShape& gpu, Schedule& s) {
  const bool has_inner = plan.count(Group::Inner) > 1;
  s.column.width = has_inner ? 1 : access_width(plan, Group::Column);
  const std::int64_t accesses = plan.count(Group::Column) / s.column.width;
  const int in_flight = s.column.width == 1 ? 8 : 4;
  // Registers pay for themselves when a second pass would load the row again.
  const int most = has_inner ? 2 : plan.can_split() ? in_flight : std::min(16, kMaxResident / s.column.width);
  s.lanes = std::max(power_of_two(accesses, 32), power_of_two(ceil_div(accesses, in_flight), kMaxLanes));
  // For small accesses to a short row, many lanes cost more in shuffles and idle slots than they gain.
  if (!has_inner && accesses <= 96 && (s.column.width < 4 || accesses <= 3))
    s.lanes = power_of_two(ceil_div(accesses, plan.stores_columns() ? 3 : 4), 32);
  // A large group that loads little spends too much of its time at barriers.
  if (!plan.can_split() && s.lanes == kMaxLanes && accesses <= std::int64_t{kMaxLanes} * 3) s.lanes /= 2;
  // Few rows leave processors idle, so each thread had better wait for less.
  const std::int64_t spare_lanes = std::int64_t{gpu.processors} * s.threads / plan.count(Group::Row);
  while (s.lanes < std::min<std::int64_t>({accesses, spare_lanes, kMaxLanes})) s.lanes *= 2;
  if (plan.span == 0 && accesses <= std::int64_t{s.lanes} * most) {
    take_in_steps(accesses, most, s);
    if (s.lanes <= 32 && !has_inner) s.row.unroll = std::max(1, in_flight / s.column.unroll);
  } else if (!plan.can_split() && !has_inner) {
    schedule_long_rows(plan, gpu, s);
  } else {
    s.column_loop = true;
    s.column.unroll = has_inner ? 1 : in_flight;
    if (plan.can_split()) s.lanes = std::min(s.lanes, s.threads);
  }
  s.threads = std::max(s.threads, s.lanes);
}

}  // namespace

void schedule_reduction(const Plan& plan, const GpuShape& gpu, Schedule& s) {
  if (s.inner_loop) schedule_inner(plan, s);
  if (plan.count(Group::Inner) > 1 && !plan.stores_columns() && plan.count(Group::Row) >= 1 << 15) {
    schedule_row_per_thread(plan, s);
  } else if (plan.rows_are_closer()) {
    schedule_across_rows(plan, gpu, s);
  } else {
    schedule_along_rows(plan, gpu, s);
  }
}

}  // namespace phalanx::kernel
