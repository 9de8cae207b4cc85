#include "backend/cpu/placement.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/rounding.hpp"
#include "core/shapes.hpp"

namespace phalanx::backend::cpu {
namespace {

using kernel::kNoValue;
using kernel::Plan;
using kernel::Value;
using Home = Step::Home;
using Kind = Value::Kind;

/// Smaller arrays are likely to stay in a cache, where prefetches and streaming only cost.
constexpr std::int64_t kFarBytes = 32 << 20;
/// Enough to cover the time that memory takes.
constexpr std::int64_t kLeastAhead = 2048;
/// A row of up to this many bytes stays in the second cache from pass to pass.
constexpr std::int64_t kNearRowBytes = 128 << 10;

std::size_t whole_lines(std::size_t bytes) { return core::whole_units(bytes, kCacheLine); }

/// Whether a value is computed once for each block of a pass, in the order of the plan.
bool is_in_order(const Value& value) {
  return value.varies_in(Group::Column) && !value.varies_in(Group::Inner) && value.kind != Kind::Reduce;
}

/// The value after which each is no longer needed, or `kNoValue` if it lasts to the end of the block.
std::vector<ValueId> last_uses(const Plan& plan) {
  std::vector<ValueId> last(plan.values.size(), 0);
  for (ValueId id = 0; id < std::ssize(plan.values); ++id) {
    for (const ValueId arg : plan[id].args) {
      if (arg != kNoValue && last[index_of(arg)] != kNoValue)
        last[index_of(arg)] = is_in_order(plan[id]) ? id : kNoValue;
    }
  }
  for (const kernel::Store& store : plan.stores) {
    last[index_of(store.value)] = kNoValue;
    if (store.index != kNoValue) last[index_of(store.index)] = kNoValue;
  }
  return last;
}

/// The axis along which a thread goes on from one block to the next, if not that of the block itself.
std::size_t next_axis(const Script& script, bool whole_rows) {
  if (script.layer_axis) return *script.layer_axis;
  if (script.across_rows) return script.column_count > 1 ? script.columns.last - 1 : script.axis;
  if (script.tiled) return script.depth_axis;
  if (whole_rows) return script.rows.last - 1;
  if (script.plan.axes[script.axis].extent > script.block) return script.axis;
  return script.axis > 0 ? script.axis - 1 : script.axis;
}

/// The elements from the start of a block to that of the next, or 0 if it touches only some of their lines.
std::int64_t reach(const Script& script, const core::Affine& at) {
  const std::int64_t width = std::min(script.block, script.plan.axes[script.axis].extent);
  const std::int64_t stride = at.stride(script.axis);
  if (script.layer_axis) {
    const std::int64_t pitch = script.layer_stride(at);
    return stride > 0 && stride <= 4 && pitch >= width && pitch <= 4 * width ? pitch * script.layers : 0;
  }
  return stride == 1 ? width : 0;
}

void add_prefetch(const Script& script, Pass& pass, Prefetch wanted, std::size_t axis) {
  const auto size = static_cast<std::int64_t>(wanted.size);
  wanted.bytes = reach(script, *wanted.at) * size;
  if (wanted.bytes == 0 || script.plan.footprint(*wanted.at) * size < kFarBytes) return;
  const std::int64_t step =
      axis == script.axis ? wanted.bytes : wanted.at->stride(axis) * script.layers * size;
  // Shifted views of an array mostly find what the foremost of them has read.
  const auto same = std::ranges::find_if(pass.prefetches, [&](const Prefetch& other) {
    return other.binding == wanted.binding && other.at->strides == wanted.at->strides &&
           std::abs(other.at->offset - wanted.at->offset) * size < kNearRowBytes;
  });
  if (same != pass.prefetches.end()) {
    if (wanted.at->offset > same->at->offset) same->at = wanted.at;
  } else if (step != 0 && !pass.body.empty()) {
    wanted.ahead = step * core::ceil_div(kLeastAhead, wanted.bytes);
    pass.lines_a_step += core::ceil_div(wanted.bytes, std::int64_t{kCacheLine} * std::ssize(pass.body));
    pass.prefetches.push_back(wanted);
  }
}

}  // namespace

SharedBlocks::SharedBlocks(const Script& script) : starts(script.steps.size(), kOwn) {
  const Plan& plan = script.plan;
  std::vector<ValueId> last = last_uses(plan);
  std::vector<ValueId> dead;
  for (ValueId id = 0; id < std::ssize(plan.values); ++id) {
    const Step& step = script[id];
    if (!step.varies) continue;
    if (!is_in_order(plan[id]) || step.home == Home::Settled) {
      own_bytes += step.size;
      continue;
    }
    for (const ValueId arg : plan[id].args) {
      if (arg == kNoValue || last[index_of(arg)] != id || starts[index_of(arg)] == kOwn) continue;
      last[index_of(arg)] = kNoValue;
      dead.push_back(arg);
    }
    // A loop may write over an operand, but only one with elements of the same size.
    const auto found = std::ranges::find(dead, step.size, [&](ValueId other) { return script[other].size; });
    if (found == dead.end()) {
      starts[index_of(id)] = shared_bytes;
      shared_bytes += step.size;
    } else {
      starts[index_of(id)] = starts[index_of(*found)];
      dead.erase(found);
    }
  }
}

void place_results(Script& script) {
  const Plan& plan = script.plan;
  const std::vector<ValueId>& body = script.passes.back().body;
  if (plan.scatters() || body.empty()) return;
  const bool in_place = std::ranges::any_of(plan.values, [&](const Value& value) {
    return value.kind == Kind::Load && plan.bindings[index_of(value.binding)].written;
  });
  std::int64_t written = 0;
  for (const kernel::Store& store : plan.stores)
    written += script.row_count * script.column_count * static_cast<std::int64_t>(script[store.value].size);
  script.streams = kCanStream && !in_place && written >= kFarBytes;
  if (script.streams) return;
  for (std::size_t i = 0; i < plan.stores.size(); ++i) {
    const kernel::Store& store = plan.stores[i];
    Step& step = script[store.value];
    if (!step.varies || step.home != Home::Block || !script.is_dense(store.at) ||
        !is_in_order(plan[store.value]))
      continue;
    // What is overwritten must have been read by then.
    const bool is_last =
        plan.stores.size() == 1 && store.value == body.back() && plan[store.value].kind == Kind::Apply;
    if (in_place && !is_last) continue;
    step.home = Home::Result;
    step.store = i;
  }
}

void lay_out_scratch(Script& script, const SharedBlocks& blocks) {
  const auto block = static_cast<std::size_t>(script.block);
  script.scratch_bytes = blocks.shared_bytes * whole_lines(block);
  for (ValueId id = 0; id < std::ssize(script.steps); ++id) {
    Step& step = script[id];
    const Kind kind = script.plan[id].kind;
    step.plain = kind == Kind::Apply && step.varies && step.home == Home::Block;
    if (step.home == Home::Constant) continue;
    std::size_t elements = step.varies ? block : kChunk;
    // Its running results and their wider totals, in the widest dtype.
    if (kind == Kind::Reduce) script.scratch_bytes += 2 * elements * sizeof(double);
    if (step.home == Home::Kept) {
      const auto count = static_cast<std::size_t>(script.plan.count(step.kept_over));
      elements = script.across_rows ? elements * count : std::max(elements, count + kChunk);
    } else if (step.per_layer) {
      elements += whole_chunks(static_cast<std::size_t>(script.layers)) + kChunk;
    } else if (step.home == Home::Tile) {
      elements = script.pitch() * static_cast<std::size_t>(script.depth);
    } else if (const std::size_t start = blocks.starts[index_of(id)]; start != SharedBlocks::kOwn) {
      step.scratch = start * whole_lines(block);
      continue;
    }
    step.scratch = script.scratch_bytes;
    script.scratch_bytes += whole_lines(elements * step.size);
  }
}

void choose_prefetches(Script& script) {
  const Plan& plan = script.plan;
  if (script.row_count * script.column_count < kFarBytes / 8 || script.inner_count > 1) return;
  // Only a row's first pass waits for memory, so the longest pass fetches the next row.
  const bool whole_rows = !script.across_rows && script.stores_columns && script.passes.size() > 1 &&
                          script.column_count * 4 <= kNearRowBytes;
  Pass& longest =
      *std::ranges::max_element(script.passes, {}, [](const Pass& pass) { return pass.body.size(); });
  const std::size_t axis = next_axis(script, whole_rows);
  // With next to nothing to compute, the hardware keeps ahead of a straight run by itself.
  const bool straight = axis == script.axis || script.layers_rows;
  if (straight &&
      std::ranges::count(longest.body, Kind::Apply, [&](ValueId id) { return plan[id].kind; }) < 2)
    return;
  for (Pass& pass : script.passes) {
    for (const ValueId id : pass.body) {
      const Value& value = plan[id];
      if (value.kind == Kind::Load && value.args[0] == kNoValue)
        add_prefetch(script, whole_rows ? longest : pass, {value.binding, &value.at, script[id].size}, axis);
    }
  }
}

}  // namespace phalanx::backend::cpu
