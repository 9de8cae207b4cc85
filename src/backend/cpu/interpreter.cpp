#include "backend/cpu/interpreter.hpp"

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>

#include "backend/cpu/elements.hpp"
#include "core/shapes.hpp"

namespace phalanx::backend::cpu {

using kernel::kNoValue;
using kernel::Value;
using Home = Step::Home;
using Kind = Value::Kind;

// The scratch holds the blocks, then the registers, then the coordinates.
void Interpreter::make_room(const Script& script, Scratch& scratch) {
  const std::size_t bytes = script.scratch_bytes + (script.steps.size() * sizeof(Register)) +
                            (script.inners.last * sizeof(std::int64_t));
  const std::size_t chunks = (bytes / sizeof(Script::Chunk)) + 1;
  if (scratch.size() < chunks) scratch.resize(chunks);
}

Interpreter::Interpreter(const Script& script, std::span<const Handle> bindings, Scratch& scratch,
                         core::Alarm stop)
    : script_(script), plan_(script.plan), bindings_(bindings), stop_(stop) {
  auto* start = reinterpret_cast<std::byte*>(scratch.data());
  registers_ = reinterpret_cast<Register*>(start + script.scratch_bytes);
  Register* next = registers_;
  for (const Step& step : script.steps) {
    Register& made = *new (next++) Register;
    made.block = start + step.scratch;
    made.value = {
        step.home == Home::Constant ? static_cast<const void*>(&script.constants[step.scratch]) : made.block,
        step.varies ? kVarying : 0};
  }
  coordinates_ = reinterpret_cast<std::int64_t*>(next);
  for (std::size_t axis = 0; axis < script.inners.last; ++axis) coordinates_[axis] = 0;
}

void Interpreter::run(std::int64_t first, std::int64_t last) noexcept {
  if (!script_.opening.empty()) shape_block(script_.column_count, script_.layers);
  for (const ValueId id : script_.opening) compute(id);
  for (std::int64_t task = first; task < last && !stopped(); ++task) run_task(task);
  if (script_.streams) end_streaming();
}

void Interpreter::run_task(std::int64_t task) {
  std::int64_t run = 0;
  std::int64_t rest = task;
  if (plan_.span != 0) {
    // The rows of a split plan are few, and may share memory, so they take turns at each run.
    const std::int64_t turns = script_.tasks / script_.runs;
    run = task / turns;
    rest = task % turns;
    store_offset_ = run * script_.row_count;
  } else if (script_.runs > 1) {
    run = task % script_.runs;
    rest = task / script_.runs;
  }
  for (std::size_t axis = script_.rows.last - 1; axis > 0; --axis) {
    coordinates_[axis] = rest % script_.row_tasks[axis];
    rest /= script_.row_tasks[axis];
  }
  coordinates_[0] = rest;
  std::int64_t& row = coordinates_[script_.depth_axis];
  row *= script_.depth;
  const std::int64_t depth = std::min(script_.depth, plan_.axes[script_.depth_axis].extent - row);
  if (script_.layer_axis) {
    shape_block(plan_.axes[script_.axis].extent, script_.layers_columns ? script_.layers : depth);
  } else if (script_.across_rows) {
    shape_block(depth, 1);
  }
  slices_ = script_.tiled ? static_cast<std::size_t>(depth) : 1;
  if (script_.inner_count > 1) {
    for (Register& r : std::span(registers_, script_.steps.size())) r.kept_count = 0;
  }
  const std::int64_t begin = run * script_.span;
  const std::int64_t end = std::min(begin + script_.span, script_.column_count);
  for (slice_ = 0; slice_ < slices_; ++slice_, ++row) {
    for (const Pass& pass : script_.passes) run_pass(pass, begin, end);
  }
}

void Interpreter::run_pass(const Pass& pass, std::int64_t begin, std::int64_t end) {
  storing_ = pass.reductions.empty();
  // Values of the row have one element for each row in the block.
  if (!script_.across_rows) shape_block(1, static_cast<std::int64_t>(layers_));
  for (const ValueId id : pass.before) compute(id);
  if (storing_ && !script_.stores_columns) {
    if (script_.layers_columns) shape_block(static_cast<std::int64_t>(width_), 1);
    if (script_.layers_rows) shape_block(static_cast<std::int64_t>(layers_), 1);
    return store_all(script_.layers_rows ? *script_.layer_axis : script_.axis);
  }
  for (const ValueId id : pass.reductions) start_reduction(id);
  for (const ValueId id : pass.expanded) expand(id);
  for (column_ = begin; column_ < end && !stopped();) {
    const std::int64_t taken = take_columns(end);
    if (pass.stack != nullptr && stack_columns(pass, end)) continue;
    for (const ValueId id : pass.reused) publish(id, destination(id));
    if (pass.prefetches.empty()) {
      for (const ValueId id : pass.body) compute(id);
    } else {
      compute_and_prefetch(pass);
    }
    for (const ValueId id : pass.reductions)
      at(id).accumulator->add(at(script_[id].args[0]).value, count_, column_);
    if (storing_) store_all(script_.axis);
    column_ += taken;
  }
  for (const ValueId id : pass.expanded) at(id).value.data = at(id).unexpanded;
  if (script_.layers_columns) shape_block(static_cast<std::int64_t>(width_), script_.layers);
  for (const ValueId id : pass.reductions) {
    at(id).accumulator->finish(at(id).block, script_.layers_columns ? layers_ : 1);
    publish(id, at(id).block);
  }
}

void Interpreter::expand(ValueId id) {
  const Step& step = script_[id];
  Register& r = at(id);
  std::byte* copy = r.block + (whole_chunks(static_cast<std::size_t>(script_.layers)) * step.size);
  step.expand(copy, r.value.data, static_cast<std::size_t>(script_.column_count), layers_);
  r.unexpanded = std::exchange(r.value.data, copy);
}

std::int64_t Interpreter::take_columns(std::int64_t end) {
  seek(script_.columns, column_);
  if (script_.across_rows && !script_.layers_columns) return 1;
  const std::int64_t taken =
      std::min(columns_left(end), script_.layers_columns ? script_.layers : script_.block);
  if (script_.layers_columns) {
    shape_block(static_cast<std::int64_t>(width_), taken);
  } else {
    shape_block(taken, static_cast<std::int64_t>(layers_));
  }
  return taken;
}

bool Interpreter::stack_columns(const Pass& pass, std::int64_t end) {
  if (columns_left(end) < kStacked) return false;
  const Value& value = plan_[pass.body[0]];
  at(pass.reductions[0])
      .accumulator->add(pass.stack, address(value.binding, position(value.at), script_[pass.body[0]].size),
                        value.at.stride(script_.columns.last - 1));
  column_ += kStacked;
  return true;
}

std::int64_t Interpreter::columns_left(std::int64_t end) const {
  const std::size_t axis = script_.columns.last - 1;
  return std::min(plan_.axes[axis].extent - coordinates_[axis], end - column_);
}

void Interpreter::shape_block(std::int64_t width, std::int64_t layers) {
  width_ = static_cast<std::size_t>(width);
  layers_ = static_cast<std::size_t>(layers);
  count_ = width_ * layers_;
}

void Interpreter::compute_and_prefetch(const Pass& pass) {
  std::uintptr_t line = 0;
  std::uintptr_t end = 0;
  auto next = pass.prefetches.begin();
  for (const ValueId id : pass.body) {
    for (std::int64_t i = 0; i < pass.lines_a_step; ++i, line += kCacheLine) {
      if (line >= end) {
        if (next == pass.prefetches.end()) break;
        line = reinterpret_cast<std::uintptr_t>(address(next->binding, position(*next->at), next->size)) +
               static_cast<std::uintptr_t>(next->ahead);
        end = line + static_cast<std::uintptr_t>(next++->bytes);
      }
      prefetch(line);
    }
    compute(id);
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
  const std::int64_t* coordinate = coordinates_;
  for (const std::int64_t stride : at.strides) sum += stride * *coordinate++;
  return sum;
}

std::byte* Interpreter::address(int binding, std::int64_t position, std::size_t size) const {
  return static_cast<std::byte*>(bindings_[static_cast<std::size_t>(binding)]) +
         (position * static_cast<std::int64_t>(size));
}

std::byte* Interpreter::destination(ValueId id) const {
  const Step& step = script_[id];
  if (step.home == Home::Result && storing_ && count_ % kChunk == 0) {
    const kernel::Store& store = plan_.stores[step.store];
    return address(store.binding, position(store.at), step.size);
  }
  if (step.home == Home::Tile) return at(id).block + (slice_ * script_.pitch() * step.size);
  if (step.home != Home::Kept) return at(id).block;
  const std::int64_t iteration = step.kept_over == Group::Inner ? inner_ : column_;
  return at(id).block +
         (iteration * (script_.across_rows ? script_.block : 1) * static_cast<std::int64_t>(step.size));
}

void Interpreter::publish(ValueId id, std::byte* out) {
  if (const Step& step = script_[id]; !step.varies) spread(out, step.size);
  at(id).value.data = out;
}

void Interpreter::compute_otherwise(ValueId id) {
  const Value& value = plan_[id];
  const Step& step = script_[id];
  const std::size_t count = step.varies ? count_ : 1;
  std::byte* out = destination(id);
  auto* integers = reinterpret_cast<std::int64_t*>(out);
  switch (value.kind) {
    case Kind::Apply: step.map(out, inputs(step), count); break;
    case Kind::Reduce: reduce_inner(id, out, count); break;
    case Kind::Position: {
      const std::int64_t first = position(value.at);
      const std::int64_t stride = step.stride;
      for (std::size_t i = 0; i < count; ++i) integers[i] = first + (static_cast<std::int64_t>(i) * stride);
      break;
    }
    case Kind::Check:
      if (const std::int64_t bad = check_indices(integers, at(value.args[0]).value,
                                                 plan_[value.args[0]].dtype, value.scale, count)) {
        auto* slot = reinterpret_cast<std::int64_t*>(address(value.binding, position(value.at), sizeof bad));
        std::atomic_ref(*slot).store(bad, std::memory_order_relaxed);
      }
      break;
    default: break;
  }
  publish(id, out);
}

bool Interpreter::can_read_in_place(const Step& step, std::int64_t first, std::size_t count) const {
  // Layers that are folded do not start at whole chunks.
  const std::size_t touched = script_.layers_rows && !storing_ ? count + kChunk : whole_chunks(count);
  return touched == count || first + static_cast<std::int64_t>(touched) <= step.readable;
}

void Interpreter::load(ValueId id) {
  const Value& value = plan_[id];
  const Step& step = script_[id];
  const std::size_t count = step.varies ? count_ : 1;
  std::byte* out = step.home == Home::Block ? at(id).block : destination(id);
  if (step.home == Home::Tile && slice_ > 0) return publish(id, out);
  if (step.home == Home::Kept && step.kept_over == Group::Inner) {
    if (inner_ < at(id).kept_count) return publish(id, out);
    at(id).kept_count = inner_ + 1;
  }
  const std::int64_t first = position(value.at);
  std::byte* from = address(value.binding, first, step.size);
  if (value.args[0] != kNoValue) {
    read_indexed(out, step.size, from, {step.stride, at(value.args[0]).value, value.scale}, count);
  } else if (step.home == Home::Tile) {
    step.transpose(out, script_.pitch(), from, step.stride, count, slices_);
  } else if (step.dense && step.home != Home::Kept && can_read_in_place(step, first, count)) {
    out = from;
  } else if (step.varies && script_.layer_axis && !step.dense && !step.per_layer) {
    load_layers(step, out, from);
  } else {
    step.read(out, from, step.stride, count);
  }
  publish(id, out);
}

void Interpreter::load_layers(const Step& step, std::byte* out, const std::byte* from) const {
  const std::size_t bytes = width_ * step.size;
  const std::int64_t pitch = step.layer_stride * static_cast<std::int64_t>(step.size);
  if (pitch == 0) {
    step.read(out, from, step.stride, width_);
    return repeat_row(out, bytes, layers_);
  }
  if (step.stride == 1) return copy_rows(out, static_cast<std::int64_t>(bytes), from, pitch, bytes, layers_);
  for (std::size_t layer = 0; layer < layers_; ++layer)
    step.read(out + (layer * bytes), from + (static_cast<std::int64_t>(layer) * pitch), step.stride, width_);
}

Accumulator& Interpreter::start_reduction(ValueId id) {
  const Step& step = script_[id];
  return at(id).accumulator.emplace(step, at(id).block, static_cast<std::size_t>(script_.block),
                                    step.varies ? count_ : 1);
}

void Interpreter::reduce_inner(ValueId id, std::byte* out, std::size_t count) {
  const Step& step = script_[id];
  Accumulator& accumulator = start_reduction(id);
  for (inner_ = 0; inner_ < script_.inner_count; ++inner_) {
    seek(script_.inners, inner_);
    for (const ValueId inner : step.joining.body) compute(inner);
    accumulator.add(at(step.args[0]).value, count, inner_);
  }
  accumulator.finish(out, 1);
}

void Interpreter::store_all(std::size_t axis) {
  for (const kernel::Store& store : plan_.stores) {
    const std::size_t size = script_[store.value].size;
    const Input value = at(store.value).value;
    std::byte* to = address(store.binding, position(store.at) + store_offset_, size);
    const std::int64_t stride = store.at.stride(axis);
    if (store.index != kNoValue) {
      add_indexed(to, plan_[store.value].dtype, {stride, at(store.index).value, store.scale}, value, count_);
    } else if (layers_ > 1 && !script_.is_dense(store.at)) {
      store_layers(store, to);
    } else if (script_.streams && stride == 1 && value.mask != 0) {
      stream(to, value.data, count_ * size);
    } else if (value.data != to || stride != 1) {
      write_strided(to, size, stride, value, count_);
    }
  }
}

void Interpreter::store_layers(const kernel::Store& store, std::byte* to) const {
  const std::size_t size = script_[store.value].size;
  const Input value = at(store.value).value;
  const std::size_t bytes = width_ * size;
  const std::int64_t stride = store.at.stride(script_.axis);
  const std::int64_t pitch = script_.layer_stride(store.at) * static_cast<std::int64_t>(size);
  if (stride == 1 && value.mask == kVarying)
    return copy_rows(to, pitch, value.at<std::byte>(0), static_cast<std::int64_t>(bytes), bytes, layers_);
  for (std::size_t layer = 0; layer < layers_; ++layer)
    write_strided(to + (static_cast<std::int64_t>(layer) * pitch), size, stride,
                  {value.at<std::byte>(layer * bytes), value.mask}, width_);
}

}  // namespace phalanx::backend::cpu
