// Rewrites a plan with few long rows as two, so that a whole device can work on it.

#include "core/shapes.hpp"
#include "kernel/plan.hpp"

namespace phalanx::kernel {
namespace {

/// Copies values, and what they need, from one plan into another that has the same row axes.
class Copier {
 public:
  Copier(const Plan& from, Plan& to) : from_(from), to_(to), ids_(from.values.size(), kNoValue) {}

  void replace(ValueId id, ValueId with) { ids_[static_cast<std::size_t>(id)] = with; }

  ValueId copy(ValueId id) {
    if (id == kNoValue) return id;
    if (ids_[static_cast<std::size_t>(id)] == kNoValue) {
      Value value = from_[id];
      for (ValueId& arg : value.args) arg = copy(arg);
      replace(id, to_.add(value));
    }
    return ids_[static_cast<std::size_t>(id)];
  }

 private:
  const Plan& from_;
  Plan& to_;
  std::vector<ValueId> ids_;
};

Value reduced_value(core::Reduction reduction, DType dtype, ValueId arg) {
  Value value;
  value.kind = Value::Kind::Reduce;
  value.reduction = reduction;
  value.dtype = dtype;
  value.args[0] = arg;
  return value;
}

Value load_value(DType dtype, int binding, const core::Affine& at) {
  Value value;
  value.kind = Value::Kind::Load;
  value.dtype = dtype;
  value.binding = binding;
  value.at = at;
  return value;
}

}  // namespace

SplitPlan split(const Plan& plan, std::int64_t span) {
  const std::int64_t rows = plan.count(Group::Row);
  const std::int64_t parts = core::ceil_div(plan.count(Group::Column), span);
  const AxisRange columns = plan.range(Group::Column);
  SplitPlan result{{plan.axes, {}, {}, plan.bindings, span}, {plan.axes, {}, {}, {}, 0}};
  Plan& partial = result.partial;
  Plan& final = result.final;
  for (std::size_t axis = columns.first; axis < columns.last; ++axis) final.axes[axis].extent = 1;
  final.axes[columns.first].extent = parts;

  const core::Affine row_at = core::Layout::dense(core::part(plan.extents(), 0, columns.first)).affine();
  core::Affine part_at = row_at;
  part_at.set_stride(columns.first, rows);

  Copier to_partial(plan, partial);
  Copier to_final(plan, final);
  const auto store_parts = [&](ValueId id) {
    const auto binding = static_cast<int>(partial.bindings.size());
    partial.bindings.push_back({partial[id].dtype, rows * parts, true});
    partial.stores.push_back({id, binding, row_at, kNoValue, 0});
    return binding;
  };
  for (ValueId id = 0; id < std::ssize(plan.values); ++id) {
    const Value& value = plan[id];
    if (!value.reduces(Group::Column)) continue;
    const DType dtype = plan[value.args[0]].dtype;
    const int results = store_parts(to_partial.copy(id));
    if (!core::gives_position(value.reduction)) {
      to_final.replace(id, final.add(reduced_value(value.reduction, dtype,
                                                   final.add(load_value(dtype, results, part_at)))));
      continue;
    }
    // Finds the first part that holds the extreme, and takes that part's position.
    const auto extreme =
        value.reduction == core::Reduction::ArgMax ? core::Reduction::Max : core::Reduction::Min;
    const int extremes =
        store_parts(partial.add(reduced_value(extreme, dtype, to_partial.copy(value.args[0]))));
    Value position = load_value(value.dtype, results, row_at);
    position.args[0] = final.add(
        reduced_value(value.reduction, value.dtype, final.add(load_value(dtype, extremes, part_at))));
    position.scale = rows;
    to_final.replace(id, final.add(position));
  }
  for (Store store : plan.stores) {
    store.value = to_final.copy(store.value);
    final.stores.push_back(store);
  }
  final.bindings = partial.bindings;
  for (std::size_t i = plan.bindings.size(); i < final.bindings.size(); ++i)
    final.bindings[i].written = false;
  finish(partial);
  finish(final);
  return result;
}

}  // namespace phalanx::kernel
