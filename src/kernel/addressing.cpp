#include "kernel/addressing.hpp"

#include <bit>
#include <utility>

namespace phalanx::kernel {
namespace {

using core::Op;
constexpr std::array kGroups{Group::Row, Group::Column, Group::Inner};

// For an index below 2^31, its product with 2^shift / divisor, rounded up, and shifted back, is the quotient
// (Granlund and Montgomery, "Division by invariant integers using multiplication", 1994).
std::uint32_t reciprocal_shift(std::int64_t divisor) {
  return 31 + static_cast<std::uint32_t>(std::bit_width(static_cast<std::uint64_t>(divisor - 1)));
}

std::uint32_t reciprocal(std::int64_t divisor) {
  const std::int64_t power = std::int64_t{1} << reciprocal_shift(divisor);
  return static_cast<std::uint32_t>((power + divisor - 1) / divisor);
}

}  // namespace

StrideClass classify(const Plan& plan, const core::Affine& at, std::size_t axis) {
  if (at.stride(axis) == 0) return StrideClass::Zero;
  return at.stride(axis) == 1 && axis == plan.last_axis(plan.axes[axis].group) ? StrideClass::One
                                                                               : StrideClass::Other;
}

std::optional<Group> wide_group(const Plan& plan, const Schedule& schedule, const Value& load) {
  for (const Group group : kGroups) {
    if (load.args[0] != kNoValue && plan[load.args[0]].varies_in(group)) continue;
    if (is_wide_access(load.at, load.scale, plan.last_axis(group), schedule.share(group).width)) return group;
  }
  return std::nullopt;
}

std::optional<Group> wide_group(const Plan& plan, const Schedule& schedule, const Store& store) {
  if (store.index != kNoValue) return std::nullopt;
  for (const Group group : {Group::Row, Group::Column}) {
    const int width = schedule.share(group).width;
    const bool too_long = static_cast<std::size_t>(width) * itemsize(plan[store.value].dtype) > 16;
    const std::int64_t run_stride = plan.span == 0 ? 0 : plan.count(Group::Row);
    if (!too_long && is_wide_access(store.at, run_stride, plan.last_axis(group), width)) return group;
  }
  return std::nullopt;
}

Addressing::Addressing(const Plan& plan, const Schedule& schedule, ir::Builder& builder)
    : plan_(plan),
      schedule_(schedule),
      b_(builder),
      index_type_(schedule.wide ? DType::Int64 : DType::Int32) {
  for (const Group group : kGroups) {
    counts_[static_cast<std::size_t>(group)] = index_argument(
        [group, schedule](const Plan& p, const Geometry&) { return dealt_count(p, schedule, group); });
    const AxisRange axes = dealt_axes(plan, schedule, group);
    for (std::size_t axis = axes.first + 1; axis < axes.last; ++axis) {
      extents_[axis] = divisor([axis](const Plan& p, const Geometry&) { return p.axes[axis].extent; });
    }
  }
}

ir::Id Addressing::argument(DType dtype, Argument value) {
  arguments_.push_back(std::move(value));
  return b_.add_parameter(dtype);
}

ir::Id Addressing::index_argument(IndexArgument value) {
  return argument(
      index_type_, [value = std::move(value), wide = schedule_.wide](const Plan& p, const Geometry& g) {
        return wide ? core::to_bits(value(p, g)) : core::to_bits(static_cast<std::int32_t>(value(p, g)));
      });
}

Divisor Addressing::divisor(const IndexArgument& value) {
  if (!schedule_.reciprocals) return {index_argument(value)};
  const auto derived = [&](std::uint32_t (*from)(std::int64_t)) {
    return argument(DType::UInt32, [value, from](const Plan& p, const Geometry& g) {
      return core::to_bits(from(value(p, g)));
    });
  };
  return {index_argument(value), derived(reciprocal), derived(reciprocal_shift)};
}

Division Addressing::divide(ir::Id index, const Divisor& by) {
  if (by.multiplier == ir::kNone)
    return {b_.index(Op::FloorDivide, index, by.value), b_.index(Op::Remainder, index, by.value)};
  const auto wide = [&](ir::Id word) { return b_.cast(b_.cast(word, DType::UInt32), DType::UInt64); };
  // The mask spares the shift its test of the range.
  const ir::Id shift = b_.apply(Op::BitAnd, wide(by.shift), b_.integer(DType::UInt64, 63));
  const ir::Id product = b_.apply(Op::Multiply, wide(index), wide(by.multiplier));
  const ir::Id quotient = b_.cast(b_.apply(Op::ShiftRight, product, shift), index_type_);
  return {quotient, b_.apply(Op::Subtract, index, b_.index(Op::Multiply, quotient, by.value))};
}

Access Addressing::access(const std::function<const core::Affine&(const Plan&)>& select) {
  Access result{index_argument([select](const Plan& p, const Geometry&) { return select(p).offset; }), {}};
  for (std::size_t axis = 0; axis < plan_.axes.size(); ++axis) {
    const auto stride = [select, axis](const Plan& p, const Geometry&) { return select(p).stride(axis); };
    const StrideClass known = classify(plan_, select(plan_), axis);
    result.strides.push_back(known == StrideClass::Other ? index_argument(stride)
                                                         : number(known == StrideClass::One ? 1 : 0));
  }
  return result;
}

std::vector<Slot> Addressing::slots(Group group, ir::Id first, int step, ir::Id end) {
  const Share& share = schedule_.share(group);
  const AxisRange axes = dealt_axes(plan_, schedule_, group);
  if (axes.first == axes.last) return {Slot{}};
  std::vector<Slot> result;
  for (int run = 0; run < share.unroll; ++run) {
    Slot slot;
    ir::Id start = b_.index_with(Op::Add, first, std::int64_t{run} * step);
    if (end != ir::kNone && (group != Group::Column || run >= schedule_.sure_runs)) {
      slot.valid = b_.apply(Op::Less, start, end);
      start = b_.apply(Op::Minimum, start, b_.index_with(Op::Add, end, -share.width));
    }
    slot.coordinates.resize(axes.last - axes.first);
    ir::Id rest = start;
    for (std::size_t axis = axes.last - 1; axis > axes.first; --axis) {
      const Division parts = divide(rest, extents_.at(axis));
      slot.coordinates[axis - axes.first] = parts.remainder;
      rest = parts.quotient;
    }
    slot.coordinates[0] = rest;
    for (; slot.neighbour < share.width; ++slot.neighbour) {
      slot.position = b_.index_with(Op::Add, start, slot.neighbour);
      result.push_back(slot);
    }
  }
  return result;
}

std::vector<Slot> Addressing::column_slots(ir::Id start, ir::Id lane_offset, ir::Id end) {
  const int width = schedule_.column.width;
  const int apart = schedule_.lanes * width;
  if (!schedule_.whole_steps) return slots(Group::Column, b_.index(Op::Add, start, lane_offset), apart, end);
  const ir::Id moved = b_.apply(Op::Minimum, start, b_.index_with(Op::Add, end, -schedule_.column_step()));
  std::vector<Slot> result = slots(Group::Column, b_.index(Op::Add, moved, lane_offset), apart, ir::kNone);
  const ir::Id repeated = b_.apply(Op::Subtract, b_.apply(Op::Subtract, start, moved), lane_offset);
  for (int i = 0; i < std::ssize(result); ++i)
    result[static_cast<std::size_t>(i)].valid =
        b_.apply(Op::LessEqual, repeated, number(std::int64_t{i / width} * apart));
  return result;
}

ir::Id Addressing::address(const Access& access, const Point& point, std::optional<Group> whole) {
  // Outer groups come first, so that their part of the sum leaves the loops of the others.
  ir::Id sum = access.offset;
  for (const Group group : kGroups) {
    const Slot* slot = point[static_cast<std::size_t>(group)];
    if (slot == nullptr || slot->coordinates.empty()) continue;
    const AxisRange axes = dealt_axes(plan_, schedule_, group);
    for (std::size_t axis = axes.first; axis < axes.last; ++axis) {
      sum = b_.index(Op::Add, sum,
                     b_.index(Op::Multiply, slot->coordinates[axis - axes.first], access.strides[axis]));
    }
    if (group == whole) continue;
    sum = b_.index(Op::Add, sum, b_.index_with(Op::Multiply, access.strides[axes.last - 1], slot->neighbour));
  }
  return sum;
}

}  // namespace phalanx::kernel
