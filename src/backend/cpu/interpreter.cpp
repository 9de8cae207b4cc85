#include "backend/cpu/interpreter.hpp"

#include <algorithm>
#include <atomic>
#include <memory>

#include "backend/cpu/elements.hpp"
#include "core/shapes.hpp"

namespace phalanx::backend::cpu {

using kernel::kNoValue;
using kernel::Value;
using Kind = Value::Kind;

Interpreter::Interpreter(const Script& script, std::span<const Handle> bindings, Scratch& scratch,
                         const std::atomic<bool>& stop)
    : script_(script),
      plan_(script.plan),
      bindings_(bindings),
      stop_(stop),
      rows_(plan_.range(Group::Row)),
      columns_(plan_.range(Group::Column)),
      inners_(plan_.range(Group::Inner)),
      column_count_(plan_.count(Group::Column)),
      inner_count_(plan_.count(Group::Inner)),
      stores_columns_(plan_.stores_columns()),
      registers_(plan_.values.size()),
      coordinates_(plan_.axes.size()) {
  constexpr std::size_t kLine = 64;
  if (scratch.size() < script.scratch_bytes + kLine) scratch.resize(script.scratch_bytes + kLine);
  void* start = scratch.data();
  std::size_t room = scratch.size();
  std::align(kLine, script.scratch_bytes, start, room);
  for (ValueId id = 0; id < std::ssize(plan_.values); ++id) {
    at(id).block = static_cast<std::byte*>(start) + step(id).scratch;
    if (plan_[id].kind == Kind::Reduce)
      at(id).accumulator = Accumulator(plan_, id, step(id), at(id).block, script.block);
  }
  for (const ValueId id : script.constants) {
    fill(at(id).block, step(id).size, plan_[id].bits, 1);
    publish(id, at(id).block);
  }
  const kernel::Store& store = plan_.stores[0];
  const std::vector<ValueId>& body = script.passes.back().body;
  if (plan_.stores.size() == 1 && !plan_.scatters() && store.at.stride(script.axis) == 1 && !body.empty() &&
      body.back() == store.value && plan_[store.value].kind == Kind::Apply && step(store.value).varies) {
    direct_ = store.value;
  }
}

void Interpreter::run(std::int64_t first, std::int64_t last) noexcept {
  for (std::int64_t task = first; task < last && !stopped(); ++task) run_task(task);
}

void Interpreter::run_task(std::int64_t task) {
  const std::int64_t run = script_.runs == 1 ? 0 : task % script_.runs;
  std::int64_t rest = script_.runs == 1 ? task : task / script_.runs;
  count_ = 1;
  for (std::size_t axis = rows_.last; axis-- > 0;) {
    const std::int64_t extent = plan_.axes[axis].extent;
    const std::int64_t unit = axis == script_.axis ? script_.block : 1;
    const std::int64_t units = unit == 1 ? extent : core::ceil_div(extent, unit);
    coordinates_[axis] = (axis == 0 ? rest : rest % units) * unit;
    if (axis > 0) rest /= units;
    if (axis == script_.axis) count_ = static_cast<std::size_t>(std::min(unit, extent - coordinates_[axis]));
  }
  store_offset_ = plan_.span == 0 ? 0 : run * plan_.count(Group::Row);
  if (inner_count_ > 1) {
    for (Register& r : registers_) r.kept_count = 0;
  }
  const std::int64_t begin = run * script_.span;
  for (const Pass& pass : script_.passes)
    run_pass(pass, begin, std::min(begin + script_.span, column_count_));
}

void Interpreter::run_pass(const Pass& pass, std::int64_t begin, std::int64_t end) {
  storing_ = pass.reductions.empty();
  for (const ValueId id : pass.before) compute(id);
  if (storing_ && !stores_columns_) {
    if (!script_.across_rows) count_ = 1;
    return store_all();
  }
  for (const ValueId id : pass.reductions) at(id).accumulator.begin(step(id).varies ? count_ : 1);
  for (column_ = begin; column_ < end && !stopped();
       column_ += script_.across_rows ? 1 : static_cast<std::int64_t>(count_)) {
    seek(columns_, column_);
    if (!script_.across_rows) {
      const std::int64_t left = plan_.axes[script_.axis].extent - coordinates_[script_.axis];
      count_ = static_cast<std::size_t>(std::min({script_.block, left, end - column_}));
    }
    for (const ValueId id : pass.reused) publish(id, destination(id));
    for (const ValueId id : pass.body) compute(id);
    for (const ValueId id : pass.reductions)
      at(id).accumulator.add(input(plan_[id].args[0]), count_, column_);
    if (storing_) store_all();
  }
  for (const ValueId id : pass.reductions) {
    at(id).accumulator.finish(at(id).block);
    publish(id, at(id).block);
  }
}

void Interpreter::seek(kernel::AxisRange axes, std::int64_t number) {
  for (std::size_t axis = axes.last - 1; axis > axes.first; --axis) {
    coordinates_[axis] = number % plan_.axes[axis].extent;
    number /= plan_.axes[axis].extent;
  }
  coordinates_[axes.first] = number;
}

std::int64_t Interpreter::position(const core::Affine& at) const {
  std::int64_t sum = at.offset;
  const std::int64_t* coordinate = coordinates_.data();
  for (const std::int64_t stride : at.strides) sum += stride * *coordinate++;
  return sum;
}

std::byte* Interpreter::address(int binding, const core::Affine& at, std::size_t size) const {
  return static_cast<std::byte*>(bindings_[static_cast<std::size_t>(binding)]) +
         (position(at) * static_cast<std::int64_t>(size));
}

std::byte* Interpreter::destination(ValueId id) const {
  const Step& s = step(id);
  if (id == direct_ && storing_ && count_ % kChunk == 0)
    return address(plan_.stores[0].binding, plan_.stores[0].at, s.size);
  if (!s.kept) return at(id).block;
  const std::int64_t iteration = s.kept_over == Group::Inner ? inner_ : column_;
  return at(id).block +
         (iteration * (script_.across_rows ? script_.block : 1) * static_cast<std::int64_t>(s.size));
}

void Interpreter::publish(ValueId id, std::byte* out) {
  const Step& s = step(id);
  if (!s.varies) fill(out, s.size, element(out, s.size), kChunk);
  at(id).value = {out, s.varies ? kVarying : 0};
}

void Interpreter::compute(ValueId id) {
  const Value& value = plan_[id];
  const Step& s = step(id);
  const std::size_t count = s.varies ? count_ : 1;
  std::byte* out = destination(id);
  auto* integers = reinterpret_cast<std::int64_t*>(out);
  switch (value.kind) {
    case Kind::Apply:
      s.map(out, {input(value.args[0]), input(value.args[1]), input(value.args[2])}, count);
      break;
    case Kind::Reduce: reduce_inner(id, out, count); break;
    case Kind::Position: {
      const std::int64_t first = position(value.at);
      const std::int64_t stride = value.at.stride(script_.axis);
      for (std::size_t i = 0; i < count; ++i) integers[i] = first + (static_cast<std::int64_t>(i) * stride);
      break;
    }
    case Kind::Check:
      if (const std::int64_t bad =
              check_indices(integers, input(value.args[0]), plan_[value.args[0]].dtype, value.scale, count)) {
        auto* slot = reinterpret_cast<std::int64_t*>(address(value.binding, value.at, sizeof bad));
        std::atomic_ref(*slot).store(bad, std::memory_order_relaxed);
      }
      break;
    default: return load(id, out, count);
  }
  publish(id, out);
}

void Interpreter::load(ValueId id, std::byte* out, std::size_t count) {
  const Value& value = plan_[id];
  const Step& s = step(id);
  if (s.kept && s.kept_over == Group::Inner) {
    if (inner_ < at(id).kept_count) return publish(id, out);
    at(id).kept_count = inner_ + 1;
  }
  const std::byte* from = address(value.binding, value.at, s.size);
  const std::int64_t stride = value.at.stride(script_.axis);
  if (value.args[0] != kNoValue) {
    read_indexed(out, s.size, from, {stride, input(value.args[0]), value.scale}, count);
  } else if (stride == 1 && !s.kept && count % kChunk == 0) {
    at(id).value = {from, kVarying};  // Whole chunks can be read where they are.
    return;
  } else {
    read_strided(out, s.size, from, stride, count);
  }
  publish(id, out);
}

void Interpreter::reduce_inner(ValueId id, std::byte* out, std::size_t count) {
  Accumulator& accumulator = at(id).accumulator;
  accumulator.begin(count);
  for (inner_ = 0; inner_ < inner_count_; ++inner_) {
    seek(inners_, inner_);
    for (const ValueId inner : step(id).body) compute(inner);
    accumulator.add(input(plan_[id].args[0]), count, inner_);
  }
  accumulator.finish(out);
}

void Interpreter::store_all() {
  for (const kernel::Store& store : plan_.stores) {
    const std::size_t size = step(store.value).size;
    std::byte* to =
        address(store.binding, store.at, size) + (store_offset_ * static_cast<std::int64_t>(size));
    const std::int64_t stride = store.at.stride(script_.axis);
    if (store.index != kNoValue) {
      add_indexed(to, plan_[store.value].dtype, {stride, input(store.index), store.scale}, input(store.value),
                  count_);
    } else if (store.value != direct_ || count_ % kChunk != 0) {
      write_strided(to, size, stride, input(store.value), count_);
    }
  }
}

}  // namespace phalanx::backend::cpu
