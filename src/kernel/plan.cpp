// Questions about a plan.
#include "kernel/plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/text.hpp"

namespace phalanx::kernel {

ValueId Plan::add(Value value) {
  values.push_back(std::move(value));
  return static_cast<ValueId>(values.size() - 1);
}

Shape Plan::extents() const {
  Shape shape;
  for (const Axis& axis : axes) shape.push_back(axis.extent);
  return shape;
}

AxisRange Plan::range(Group group) const {
  const auto found = std::ranges::equal_range(axes, group, {}, &Axis::group);
  return {static_cast<std::size_t>(found.begin() - axes.begin()),
          static_cast<std::size_t>(found.end() - axes.begin())};
}

std::int64_t Plan::count(Group group) const {
  std::int64_t total = 1;
  for (const Axis& axis : axes) {
    if (axis.group == group) total *= axis.extent;
  }
  return total;
}

int Plan::phases() const {
  int most = 0;
  for (const Store& store : stores) most = std::max(most, (*this)[store.value].phase);
  return most;
}

bool Plan::stores_columns() const {
  return phases() == 0 || stores[0].at.stride(last_axis(Group::Column)) != 0;
}

bool Plan::rows_are_closer() const {
  const core::Affine* largest = nullptr;
  for (const Value& value : values) {
    if (value.kind != Value::Kind::Load || !value.varies_in(Group::Column)) continue;
    if (largest == nullptr || footprint(value.at) > footprint(*largest)) largest = &value.at;
  }
  if (largest == nullptr) return false;
  const std::int64_t row_step = std::abs(largest->stride(last_axis(Group::Row)));
  return row_step != 0 && row_step < std::abs(largest->stride(last_axis(Group::Column)));
}

std::string describe(const Plan& plan) {
  std::vector<std::string_view> fused;
  std::vector<std::int64_t> loaded(plan.bindings.size(), 0);
  for (const Value& value : plan.values) {
    if (value.kind == Value::Kind::Apply) fused.push_back(core::info(value.op).name);
    if (value.kind == Value::Kind::Reduce) fused.push_back(core::name(value.reduction));
    if (value.kind != Value::Kind::Load) continue;
    std::int64_t count = plan.footprint(value.at);
    if (value.args[0] != kNoValue) {
      if (plan.span == 0 && plan[value.args[0]].kind == Value::Kind::Check) fused.emplace_back("take");
      count = 1;
      for (const Group group : {Group::Row, Group::Column, Group::Inner}) {
        if (value.varies_in(group)) count *= plan.count(group);
      }
    }
    const auto binding = static_cast<std::size_t>(value.binding);
    loaded[binding] = std::min(loaded[binding] + count, plan.bindings[binding].size);
  }
  if (plan.scatters()) fused.emplace_back("scatter_add");
  if (fused.empty())
    fused.emplace_back(std::ranges::count(loaded, 0) == std::ssize(loaded) ? "fill" : "copy");

  std::size_t read = 0;
  for (std::size_t i = 0; i < loaded.size(); ++i) {
    read += static_cast<std::size_t>(loaded[i]) * itemsize(plan.bindings[i].dtype);
  }
  std::size_t written = 0;
  for (const Store& store : plan.stores) {
    const Binding& binding = plan.bindings[static_cast<std::size_t>(store.binding)];
    const std::int64_t count = plan.span != 0 || plan.scatters() ? binding.size : plan.footprint(store.at);
    written += static_cast<std::size_t>(count) * itemsize(binding.dtype);
  }
  std::string loops = fmt::format("{} x {}", plan.count(Group::Row), plan.count(Group::Column));
  if (plan.count(Group::Inner) > 1) loops += fmt::format(" x {}", plan.count(Group::Inner));
  if (plan.span != 0) loops += fmt::format(" in runs of {}", plan.span);
  return fmt::format("{}; loops {}; reads {}, writes {}", fmt::join(fused, ", "), loops,
                     core::format_size(read), core::format_size(written));
}

}  // namespace phalanx::kernel
