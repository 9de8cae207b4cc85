// Brings a plan into the form that backends take.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "kernel/plan.hpp"

namespace phalanx::kernel {
namespace {

/// An axis of the finished plan, and the old axis whose strides it takes. One of extent 1 takes none.
struct NewAxis {
  Axis axis;
  std::size_t source;
};

std::vector<core::Affine*> all_maps(Plan& plan) {
  std::vector<core::Affine*> maps;
  maps.reserve(plan.stores.size() + plan.values.size());
  for (Store& store : plan.stores) maps.push_back(&store.at);
  for (Value& value : plan.values) {
    if (!value.at.strides.empty()) maps.push_back(&value.at);
  }
  return maps;
}

/// The access whose strides order the axes of `group`, or null if their order must stay.
const core::Affine* guide(const Plan& plan, Group group) {
  // Adding at repeated indices goes in the order given, and positions count through the axes in theirs.
  if (plan.scatters()) return nullptr;
  if (group == Group::Row) return &plan.stores[0].at;
  const core::Affine* largest = nullptr;
  for (const Value& value : plan.values) {
    if (value.reduces(group) && core::gives_position(value.reduction)) return nullptr;
    if (value.kind != Value::Kind::Load) continue;
    if (largest == nullptr || plan.footprint(value.at) > plan.footprint(*largest)) largest = &value.at;
  }
  return largest;
}

std::vector<NewAxis> merged_axes(const Plan& plan, const std::vector<core::Affine*>& maps, Group group) {
  std::vector<std::size_t> order;
  for (std::size_t axis = 0; axis < plan.axes.size(); ++axis) {
    if (plan.axes[axis].group == group && plan.axes[axis].extent > 1) order.push_back(axis);
  }
  if (const core::Affine* at = order.size() > 1 ? guide(plan, group) : nullptr) {
    std::ranges::stable_sort(order, std::greater{},
                             [&](std::size_t axis) { return std::abs(at->stride(axis)); });
  }
  std::vector<NewAxis> axes;
  for (const std::size_t axis : order) {
    const std::int64_t extent = plan.axes[axis].extent;
    const bool continues = !axes.empty() && std::ranges::all_of(maps, [&](const core::Affine* at) {
      return at->stride(axes.back().source) == at->stride(axis) * extent;
    });
    if (continues) {
      axes.back() = {{axes.back().axis.extent * extent, group}, axis};
    } else {
      axes.push_back({{extent, group}, axis});
    }
  }
  return axes;
}

void arrange_axes(Plan& plan) {
  const std::vector<core::Affine*> maps = all_maps(plan);
  std::vector<NewAxis> axes = merged_axes(plan, maps, Group::Row);
  const bool reduces =
      std::ranges::any_of(plan.values, [](const Value& v) { return v.reduces(Group::Column); });
  if (!reduces && !axes.empty()) axes.back().axis.group = Group::Column;
  if (reduces) {
    std::ranges::copy(merged_axes(plan, maps, Group::Column), std::back_inserter(axes));
    std::ranges::copy(merged_axes(plan, maps, Group::Inner), std::back_inserter(axes));
  }
  const auto group_of = [](const NewAxis& axis) { return axis.axis.group; };
  for (const Group group : {Group::Row, Group::Column, Group::Inner}) {
    const auto found = std::ranges::equal_range(axes, group, {}, group_of);
    if (found.empty()) axes.insert(found.begin(), {{1, group}, 0});
  }

  for (core::Affine* at : maps) {
    Shape strides;
    for (const NewAxis& axis : axes) strides.push_back(axis.axis.extent == 1 ? 0 : at->stride(axis.source));
    at->strides = std::move(strides);
  }
  plan.axes.clear();
  for (const NewAxis& axis : axes) plan.axes.push_back(axis.axis);
}

unsigned bit(Group group) { return 1U << static_cast<unsigned>(group); }

void find_dependence(Plan& plan) {
  for (Value& value : plan.values) {
    value.groups = 0;
    value.phase = 0;
    for (std::size_t axis = 0; axis < plan.axes.size(); ++axis) {
      if (value.at.stride(axis) != 0) value.groups |= bit(plan.axes[axis].group);
    }
    for (const ValueId arg : value.args) {
      if (arg == kNoValue) continue;
      value.groups |= plan[arg].groups;
      value.phase = std::max(value.phase, plan[arg].phase);
    }
    if (value.kind == Value::Kind::Reduce) value.groups &= ~bit(value.over);
    if (value.reduces(Group::Column)) ++value.phase;
  }
}

}  // namespace

void finish(Plan& plan) {
  arrange_axes(plan);
  find_dependence(plan);
}

}  // namespace phalanx::kernel
