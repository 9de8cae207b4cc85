#include "kernel/addressing.hpp"

#include <utility>

namespace phalanx::kernel {
namespace {

using core::Op;
constexpr std::array kGroups{Group::Row, Group::Column, Group::Inner};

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
    counts_[static_cast<std::size_t>(group)] =
        index_argument([group](const Plan& p, const Geometry&) { return p.count(group); });
    const AxisRange axes = plan.range(group);
    for (std::size_t axis = axes.first + 1; axis < axes.last; ++axis) {
      extents_[axis] = index_argument([axis](const Plan& p, const Geometry&) { return p.axes[axis].extent; });
    }
  }
}

ir::Id Addressing::argument(DType dtype, Argument value) {
  arguments_.push_back(std::move(value));
  return b_.add_parameter(dtype);
}

ir::Id Addressing::index_argument(std::function<std::int64_t(const Plan&, const Geometry&)> value) {
  return argument(
      index_type_, [value = std::move(value), wide = schedule_.wide](const Plan& p, const Geometry& g) {
        return wide ? core::to_bits(value(p, g)) : core::to_bits(static_cast<std::int32_t>(value(p, g)));
      });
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
  const AxisRange axes = plan_.range(group);
  std::vector<Slot> result;
  for (int run = 0; run < share.unroll; ++run) {
    Slot slot;
    ir::Id start = b_.index_with(Op::Add, first, std::int64_t{run} * step);
    if (end != ir::kNone) {
      slot.valid = b_.apply(Op::Less, start, end);
      start = b_.apply(Op::Minimum, start, b_.index_with(Op::Add, end, -share.width));
    }
    slot.coordinates.resize(axes.last - axes.first);
    ir::Id rest = start;
    for (std::size_t axis = axes.last - 1; axis > axes.first; --axis) {
      slot.coordinates[axis - axes.first] = b_.index(Op::Remainder, rest, extents_.at(axis));
      rest = b_.index(Op::FloorDivide, rest, extents_.at(axis));
    }
    slot.coordinates[0] = rest;
    for (; slot.neighbour < share.width; ++slot.neighbour) {
      slot.position = b_.index_with(Op::Add, start, slot.neighbour);
      result.push_back(slot);
    }
  }
  return result;
}

ir::Id Addressing::address(const Access& access, const Point& point, std::optional<Group> whole) {
  // Outer groups come first, so that their part of the sum leaves the loops of the others.
  ir::Id sum = access.offset;
  for (const Group group : kGroups) {
    const Slot* slot = point[static_cast<std::size_t>(group)];
    if (slot == nullptr) continue;
    const AxisRange axes = plan_.range(group);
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
