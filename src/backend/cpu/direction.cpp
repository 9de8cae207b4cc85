#include "backend/cpu/direction.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/shapes.hpp"

namespace phalanx::backend::cpu {
namespace {

using core::ceil_div;
using kernel::Group;
using kernel::Plan;
using kernel::Value;
using Kind = Value::Kind;

/// The most elements in a layer, and the widths at which it is worth copying one.
constexpr std::int64_t kWidestLayer = 512;
constexpr std::int64_t kNarrowestCopy = 8;
constexpr std::int64_t kWidestCopy = 128;

std::size_t choose_axis(const Plan& plan) {
  const std::size_t column = plan.last_axis(Group::Column);
  std::size_t row = plan.last_axis(Group::Row);
  const auto extent = [&](std::size_t axis) { return plan.axes[axis].extent; };
  if (plan.phases() > 0 && extent(row) >= 8 && plan.rows_are_closer()) return row;
  if (extent(row) < kShort) {
    for (std::size_t axis = 0; axis < plan.range(Group::Row).last; ++axis) {
      if (extent(axis) > extent(row)) row = axis;
    }
  }
  // An inner loop reads its rows again for each column, and across rows it can keep them.
  const std::int64_t enough = plan.count(Group::Inner) > 1 ? 256 : kShort;
  return extent(column) < enough && extent(row) > extent(column) ? row : column;
}

/// Whether layers pay. Those that do not follow each other in memory are copied, which suits middling widths.
bool suits_layers(const Plan& plan, std::size_t axis, std::size_t layer_axis) {
  const std::int64_t width = plan.axes[axis].extent;
  if (width < 2 || width > kWidestLayer ||
      plan.axes[layer_axis].extent < std::max<std::int64_t>(4, 4 * kShort / width))
    return false;
  const auto is_copied = [&](const core::Affine& at) {
    if (at.stride(axis) == 0 && plan.axes[axis].group == Group::Column) return false;
    return at.stride(layer_axis) != 0 && (at.stride(axis) != 1 || at.stride(layer_axis) != width);
  };
  const bool copies = std::ranges::any_of(plan.values, is_copied, &Value::at) ||
                      std::ranges::any_of(plan.stores, is_copied, &kernel::Store::at);
  return !copies || (width >= kNarrowestCopy && width <= kWidestCopy);
}

/// Layers have no indices and no positions.
bool allows_layers(const Plan& plan) {
  return !plan.scatters() && plan.count(Group::Inner) == 1 &&
         std::ranges::none_of(plan.values, [](const Value& value) {
           return value.kind == Kind::Position || value.kind == Kind::Check ||
                  (value.kind == Kind::Load && value.args[0] != kernel::kNoValue) ||
                  (value.kind == Kind::Reduce && core::gives_position(value.reduction));
         });
}

}  // namespace

Direction choose_direction(const Plan& plan) {
  const std::size_t axis = choose_axis(plan);
  if (!allows_layers(plan)) return {axis, std::nullopt};
  const std::size_t row = plan.last_axis(Group::Row);
  const std::size_t column = plan.last_axis(Group::Column);
  const auto suits_rows = [&] {
    // Folding or expanding a row takes whole vectors, however short it is.
    const bool is_dear = plan.axes[column].extent < kNarrowestCopy &&
                         std::ranges::any_of(
                             plan.values,
                             [](const Value& value) {
                               return value.kind == Kind::Reduce ||
                                      (value.varies_in(Group::Row) && !value.varies_in(Group::Column));
                             });
    return !is_dear && column == row + 1 && plan.span == 0 && suits_layers(plan, column, row);
  };
  if (plan.phases() == 0) {
    // Tiles serve a transposed read better.
    const bool crosses = std::ranges::any_of(
        plan.values, [&](const Value& value) { return std::abs(value.at.stride(column)) > 4; });
    if (!crosses && suits_rows()) return {column, row};
  } else if (plan.rows_are_closer()) {
    if (plan.axes[column].extent >= kShort && suits_layers(plan, row, column)) return {row, column};
  } else if (suits_rows()) {
    return {column, row};
  }
  if (axis != column && row > 0 && suits_layers(plan, row, row - 1)) return {row, row - 1};
  return {axis, std::nullopt};
}

std::int64_t choose_span(const Plan& plan) {
  constexpr std::int64_t kEnoughTasks = 128;
  constexpr std::int64_t kLeastElements = 1 << 16;
  if (!plan.can_split()) return 0;
  const std::size_t axis = choose_direction(plan).axis;
  const std::int64_t together =
      plan.axes[axis].group == Group::Row ? std::min<std::int64_t>(plan.axes[axis].extent, kLongestBlock) : 1;
  const std::int64_t tasks = plan.count(Group::Row) / together;
  const std::int64_t columns = plan.count(Group::Column);
  const std::int64_t least =
      std::max<std::int64_t>(kLeastElements / together / plan.count(Group::Inner), 256);
  if (tasks >= kEnoughTasks || columns < 2 * least) return 0;
  // Rows that share their cache lines take turns at runs that stay in the cache.
  if (together == 1 && plan.rows_are_closer()) return kRun;
  return core::round_up(std::max(least, columns / ceil_div(2 * kEnoughTasks, tasks)), 256);
}

}  // namespace phalanx::backend::cpu
