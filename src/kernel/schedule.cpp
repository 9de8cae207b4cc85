#include "kernel/schedule.hpp"

#include <algorithm>

#include "core/shapes.hpp"
#include "kernel/ir.hpp"
#include "kernel/schedule_rules.hpp"

namespace phalanx::kernel {
namespace {

/// Of 32 bits, with room for steps past the end.
constexpr std::int64_t kMostNarrowIndex = (std::int64_t{1} << 31U) - (1 << 24);
constexpr int kAccessBytes = 16;
constexpr int kPrivateBytes = 16 << 10;

bool needs_wide_indices(const Plan& plan) {
  const Shape extents = plan.extents();
  return std::max({plan.count(Group::Row), plan.count(Group::Column) + plan.span, plan.count(Group::Inner)}) >
             kMostNarrowIndex ||
         plan.count(Group::Row) > kMostNarrowIndex / core::ceil_div(plan.count(Group::Column), 64) ||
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

bool reads_for_each_row(const Plan& plan) {
  return std::ranges::any_of(plan.values, [](const Value& value) {
    return value.kind == Value::Kind::Load && value.varies_in(Group::Row) && !value.varies_in(Group::Column);
  });
}

/// Several independent accesses in each thread hide the latency of memory.
int accesses_in_flight(const Plan& plan, int width) {
  using core::Op;
  // Each copy of these takes long to compile, and arithmetic sets their pace anyway.
  constexpr std::array kLong{Op::Sin, Op::Cos, Op::Tan, Op::Atan2, Op::Pow, Op::Remainder, Op::FloorDivide};
  const auto is_long = [&](const Value& value) {
    return value.kind == Value::Kind::Apply && core::is_floating(value.dtype) &&
           std::ranges::count(kLong, value.op) != 0;
  };
  if (std::ranges::any_of(plan.values, is_long)) return ir::kMaxWidth / width;
  std::size_t widest = 0;
  for (const Binding& binding : plan.bindings) widest = std::max(widest, itemsize(binding.dtype));
  const std::size_t bytes = widest * static_cast<std::size_t>(width);
  if (bytes <= 2) return 8;
  return width == 1 || (width == 2 && bytes <= 8) ? 4 : 2;
}

/// A subgroup takes a patch that is several accesses long both ways, so each operand uses whole sectors.
void schedule_transposing(const Plan& plan, std::int64_t accesses, Schedule& s) {
  const bool few_rows = plan.axes[plan.last_axis(Group::Row)].extent < 8;
  s.row.width = few_rows ? 1 : access_width(plan, Group::Row);
  s.lanes = power_of_two(accesses, few_rows ? 64 : accesses >= 64 ? 16 : 8);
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
  const bool neighbours = rows >= 64 && reads_neighbours(plan);
  const int in_flight = accesses_in_flight(plan, s.column.width);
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
  // The columns of one thread share what it reads for the whole row, which makes up for more waste.
  const std::int64_t most_waste = accesses / (reads_for_each_row(plan) ? 8 : 16);
  const bool long_rows = core::round_up(accesses, step) - accesses <= most_waste;
  // The rows of one thread share what they read of their neighbours.
  if (rows < 64 || (long_rows && !neighbours)) {
    s.column.unroll = in_flight;
  } else {
    s.row.unroll = s.column.width == 1 && accesses < s.lanes ? 8 : in_flight;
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

}  // namespace

bool is_wide_access(const core::Affine& at, std::int64_t scale, std::size_t axis, int width) {
  for (std::size_t other = 0; other < at.strides.size(); ++other) {
    if (other != axis && at.strides[other] % width != 0) return false;
  }
  return width > 1 && at.stride(axis) == 1 && at.offset % width == 0 && scale % width == 0;
}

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

Schedule choose_schedule(const Plan& plan, const GpuShape& gpu) {
  Schedule s;
  s.wide = needs_wide_indices(plan);
  s.column_runs = plan.phases() == 0 || plan.span != 0;
  s.inner_loop = plan.count(Group::Inner) > 1;
  const bool small = is_small(plan);
  s.reciprocals = !small && !s.wide;
  if (small) {
    schedule_small(plan, s);
  } else if (plan.phases() == 0) {
    schedule_elementwise(plan, s);
    if (plan.scatters()) privatize(plan, s);
  } else {
    schedule_reduction(plan, gpu, s);
  }
  if (s.wide && s.resident == 0) s.resident = kGroupsPerProcessor * 1024;
  s.tile_loop = s.resident != 0;
  s.whole_steps = !small && s.column.unroll > 1 && (s.column_loop || s.column_runs) &&
                  dealt_count(plan, s, Group::Column) >= s.column_step();
  return s;
}

}  // namespace phalanx::kernel
