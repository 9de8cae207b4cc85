// Writes down everything about a plan that its lowering looks at.
#include "kernel/addressing.hpp"
#include "kernel/lower.hpp"

namespace phalanx::kernel {

std::string kernel_key(const Plan& plan, const Schedule& s) {
  std::string key;
  key.reserve(64 + (plan.values.size() * 24));
  const auto put = [&](auto... numbers) {
    for (const int number : {static_cast<int>(numbers)...}) {
      key += static_cast<char>(number & 0xFF);
      key += static_cast<char>(number >> 8 & 0xFF);
    }
  };
  const auto put_access = [&](const core::Affine& at, std::optional<Group> wide) {
    for (std::size_t axis = 0; axis < plan.axes.size(); ++axis)
      key += static_cast<char>(classify(plan, at, axis));
    put(wide ? static_cast<int>(*wide) : -1);
  };
  put(s.threads, s.lanes, s.lanes_apart, s.row.width, s.row.unroll, s.column.width, s.column.unroll,
      s.inner.width, s.inner.unroll, s.column_loop, s.inner_loop, s.column_runs, s.tile_loop, s.private_size,
      s.wide, s.whole_steps, s.sure_runs, s.flat, s.reciprocals, s.turns_back);
  put(plan.span != 0, plan.axes.size(), plan.bindings.size(), plan.values.size());
  for (const Axis& axis : plan.axes) put(axis.group);
  for (const Binding& binding : plan.bindings) put(binding.dtype, binding.written);
  for (const Value& value : plan.values) {
    put(value.kind, value.dtype, value.op, value.reduction, value.over, value.args[0], value.args[1],
        value.args[2], value.binding);
    if (value.kind == Value::Kind::Load) put_access(value.at, wide_group(plan, s, value));
    if (value.kind == Value::Kind::Position) put_access(value.at, {});
  }
  for (const Store& store : plan.stores) {
    put(store.value, store.binding, store.index);
    put_access(store.at, wide_group(plan, s, store));
  }
  return key;
}

}  // namespace phalanx::kernel
