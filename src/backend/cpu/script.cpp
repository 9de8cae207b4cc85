#include "backend/cpu/script.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "backend/cpu/elements.hpp"
#include "backend/cpu/placement.hpp"
#include "core/shapes.hpp"

namespace phalanx::backend::cpu {
namespace {

using core::ceil_div;
using kernel::kNoValue;
using kernel::Plan;
using kernel::Value;
using Home = Step::Home;
using Kind = Value::Kind;

/// The blocks of all values should fit in the first cache together.
constexpr std::size_t kCacheBytes = 24 << 10;
/// The most bytes that a thread keeps for later iterations.
constexpr std::size_t kKeptBytes = 512 << 10;
/// A tile takes this many bytes from each run of memory that it crosses, and crosses at most so many.
constexpr std::int64_t kTileDepthBytes = 256;
constexpr std::int64_t kTileWidth = 512;

void describe_reduction(const Script& script, const Value& value, Step& step) {
  Joining& joining = step.joining;
  joining.dtype = script.plan[value.args[0]].dtype;
  joining.identity = core::identity(value.reduction, joining.dtype);
  joining.positions = core::gives_position(value.reduction);
  joining.carries = joining.dtype == DType::Float32 && value.reduction == core::Reduction::Sum &&
                    script.plan.count(value.over) > Joining::kCarryEvery;
  if (value.over == Group::Column && !script.across_rows) {
    step.varies = step.per_layer = script.layers_rows;
    joining.fold = fold_loop(value.reduction, joining.dtype);
  } else if (joining.positions) {
    joining.contest = contest_loop(value.reduction, joining.dtype);
  } else {
    // Each layer counts, even if all are alike.
    step.varies |= script.layers_columns;
    step.map = Map(core::combiner(value.reduction), joining.dtype, joining.dtype);
  }
}

void describe_steps(Script& script) {
  const Plan& plan = script.plan;
  script.steps.resize(plan.values.size());
  for (ValueId id = 0; id < std::ssize(plan.values); ++id) {
    const Value& value = plan[id];
    Step& step = script[id];
    step.size = itemsize(value.dtype);
    step.stride = value.at.stride(script.axis);
    step.layer_stride = script.layer_stride(value.at);
    step.dense = script.is_dense(value.at);
    step.varies =
        step.stride != 0 || step.layer_stride != 0 ||
        std::ranges::any_of(value.args, [&](ValueId arg) { return arg != kNoValue && script[arg].varies; });
    step.per_layer = script.layers_rows && step.varies && !value.varies_in(Group::Column);
    if (step.per_layer) {
      step.stride = step.layer_stride;
      step.dense = step.stride == 1;
    }
    std::ranges::replace_copy(value.args, step.args.begin(), kNoValue, id);
    if (value.kind == Kind::Constant) {
      step.home = Home::Constant;
      step.scratch = script.constants.size();
      fill(&script.constants.emplace_back(), step.size, value.bits, kChunk);
    } else if (value.kind == Kind::Apply) {
      step.map = Map(value.op, plan[value.args[value.op == core::Op::Where ? 1 : 0]].dtype, value.dtype);
    } else if (value.kind == Kind::Reduce) {
      describe_reduction(script, value, step);
    } else if (value.kind == Kind::Load) {
      const kernel::Binding& binding = plan.bindings[index_of(value.binding)];
      step.read = read_loop(step.size, step.stride);
      // Past the block, another thread may be writing.
      step.readable = binding.written ? 0 : binding.size;
    }
    if (step.per_layer) step.expand = expand_loop(step.size);
    if (script.layers_rows && step.home == Home::Block && !value.varies_in(Group::Row) && value.phase == 0) {
      step.home = Home::Settled;
      script.opening.push_back(id);
    }
  }
}

/// A load that crosses memory along the block, and follows it along a row axis, reads several rows at once.
void choose_tiles(Script& script) {
  const Plan& plan = script.plan;
  if (script.across_rows || script.layer_axis || plan.phases() > 0 || plan.scatters()) return;
  std::int64_t bytes = 0;
  for (ValueId id = 0; id < std::ssize(plan.values); ++id) {
    const Value& value = plan[id];
    Step& step = script[id];
    if (value.kind != Kind::Load || value.args[0] != kNoValue || std::abs(step.stride) <= 1) continue;
    for (std::size_t axis = 0; axis < script.rows.last && step.home != Home::Tile; ++axis) {
      if (value.at.stride(axis) != 1 || (bytes > 0 && axis != script.depth_axis)) continue;
      script.depth_axis = axis;
      step.home = Home::Tile;
      step.transpose = transpose_loop(step.size);
      bytes += static_cast<std::int64_t>(step.size);
    }
  }
  script.tiled = bytes > 0;
  if (script.tiled)
    script.depth = std::min(plan.axes[script.depth_axis].extent,
                            std::max<std::int64_t>(kTileDepthBytes / bytes / 16 * 16, 16));
}

void choose_block(Script& script, const SharedBlocks& blocks, int threads) {
  const std::size_t bytes = 4 + blocks.shared_bytes + blocks.own_bytes;
  auto most = static_cast<std::int64_t>(
      std::clamp<std::size_t>(std::bit_floor(kCacheBytes / bytes), 256, kLongestBlock));
  if (script.tiled) most = std::min(most, kTileWidth);
  const std::int64_t extent = script.plan.axes[script.axis].extent;
  if (script.layer_axis) {
    // The layers of a reduction are joined one by one at its end.
    const std::int64_t useful = script.plan.axes[*script.layer_axis].extent / (script.layers_columns ? 8 : 1);
    script.layers = std::min(std::max<std::int64_t>(most / extent, 2), useful);
    // Whole chunks can be computed straight into a result.
    if (const std::int64_t unit = std::int64_t{kChunk} / std::gcd(extent, std::int64_t{kChunk});
        script.layers > unit)
      script.layers -= script.layers % unit;
    script.block = core::round_up(script.layers * extent, kChunk);
    script.depth_axis = script.layers_columns ? script.axis : *script.layer_axis;
    script.depth = script.layers_columns ? extent : script.layers;
    return;
  }
  // Where only the rows can be shared out, narrower blocks keep more threads busy.
  if (script.across_rows && script.plan.span == 0 &&
      script.column_count * script.inner_count >= kShort * kShort)
    most = std::min(most, core::round_up(ceil_div(script.row_count, threads), kShort));
  script.block = std::min(most, core::round_up(extent, kChunk));
  if (!script.across_rows) return;
  script.depth_axis = script.axis;
  script.depth = script.block;
}

/// Sorts the values into the loops that compute them.
class Arranger {
 public:
  explicit Arranger(Script& script)
      : script_(script), plan_(script.plan), first_pass_(plan_.values.size(), -1) {}

  void arrange() {
    const int phases = plan_.phases();
    script_.passes.resize(static_cast<std::size_t>(phases) + 1);
    for (pass_ = 0; pass_ <= phases; ++pass_) {
      in_pass_.assign(plan_.values.size(), false);
      for (ValueId id = 0; id < std::ssize(plan_.values); ++id) {
        if (!plan_[id].reduces(Group::Column) || plan_[id].phase != pass_ + 1) continue;
        pass().reductions.push_back(id);
        need(plan_[id].args[0], nullptr);
      }
      if (pass_ == phases) {
        for (const kernel::Store& store : plan_.stores) {
          need(store.value, nullptr);
          need(store.index, nullptr);
        }
      }
      std::ranges::sort(pass().body);
      if (script_.layers_rows) find_expanded();
    }
  }

 private:
  Pass& pass() { return script_.passes[static_cast<std::size_t>(pass_)]; }

  void need(ValueId id, std::vector<ValueId>* inner_body) {
    if (id == kNoValue || plan_[id].reduces(Group::Column)) return;
    if (script_[id].home == Home::Constant || script_[id].home == Home::Settled) return;
    const Value& value = plan_[id];
    Step& step = script_[id];
    int& first_pass = first_pass_[index_of(id)];
    if (value.varies_in(Group::Inner)) {
      if (std::ranges::find(*inner_body, id) != inner_body->end()) return;
      for (const ValueId arg : value.args) need(arg, inner_body);
      inner_body->push_back(id);
      if (script_.across_rows && value.kind == Kind::Load && !value.varies_in(Group::Column))
        keep(step, Group::Inner);
      return;
    }
    const bool per_column = value.varies_in(Group::Column);
    if (per_column ? in_pass_[index_of(id)] : first_pass >= 0) return;
    in_pass_[index_of(id)] = true;
    if (first_pass >= 0 && is_worth_keeping(value) && keep(step, Group::Column))
      return pass().reused.push_back(id);
    if (first_pass < 0) first_pass = pass_;
    if (value.reduces(Group::Inner)) step.joining.body.clear();
    for (const ValueId arg : value.args) need(arg, &step.joining.body);
    (per_column ? pass().body : pass().before).push_back(id);
  }

  void find_expanded() {
    const auto read = [&](ValueId id) {
      if (id != kNoValue && script_[id].per_layer && std::ranges::count(pass().expanded, id) == 0)
        pass().expanded.push_back(id);
    };
    for (const ValueId id : pass().body) std::ranges::for_each(plan_[id].args, read);
    for (const ValueId id : pass().reductions) read(plan_[id].args[0]);
    if (pass().reductions.empty()) std::ranges::for_each(plan_.stores, read, &kernel::Store::value);
  }

  [[nodiscard]] bool is_worth_keeping(const Value& value) const {
    if (value.kind == Kind::Load) return value.args[0] != kNoValue || value.at.stride(script_.axis) != 1;
    return value.kind == Kind::Reduce || (value.kind == Kind::Apply && core::info(value.op).slow);
  }

  bool keep(Step& step, Group over) {
    if (step.home == Home::Kept || !step.varies) return step.varies;
    if (script_.layers_columns) return false;
    // Along the columns, blocks lie end to end, which only holds if there is one column axis.
    const kernel::AxisRange axes = plan_.range(over);
    if (!script_.across_rows && axes.last - axes.first > 1) return false;
    const auto count = static_cast<std::size_t>(plan_.count(over));
    if (count > kKeptBytes) return false;
    const std::size_t bytes =
        count * step.size * static_cast<std::size_t>(script_.across_rows ? script_.block : 1);
    if (kept_bytes_ + bytes > kKeptBytes) return false;
    kept_bytes_ += bytes;
    step.home = Home::Kept;
    step.kept_over = over;
    return true;
  }

  Script& script_;
  const Plan& plan_;
  std::vector<int> first_pass_;
  std::vector<bool> in_pass_;
  int pass_ = 0;
  std::size_t kept_bytes_ = 0;
};

void choose_stacks(Script& script) {
  if (!script.across_rows || script.layer_axis) return;
  for (Pass& pass : script.passes) {
    if (pass.body.size() != 1 || pass.reductions.size() != 1) continue;
    const Value& load = script.plan[pass.body[0]];
    const Value& reduce = script.plan[pass.reductions[0]];
    const Step& step = script[pass.body[0]];
    if (load.kind == Kind::Load && load.args[0] == kNoValue && step.dense && step.home == Home::Block &&
        !core::gives_position(reduce.reduction))
      pass.stack = stack_loop(reduce.reduction, load.dtype);
  }
}

void cut_into_tasks(Script& script) {
  const Plan& plan = script.plan;
  if (plan.phases() == 0) {
    script.span = std::min(script.column_count, script.tiled ? script.block : kRun);
  } else {
    script.span = plan.span != 0 ? plan.span : script.column_count;
  }
  script.runs = ceil_div(script.column_count, script.span);
  script.tasks = script.runs;
  std::int64_t elements = script.span * script.inner_count;
  for (std::size_t axis = 0; axis < script.rows.last; ++axis) {
    const std::int64_t extent = plan.axes[axis].extent;
    const std::int64_t taken = axis == script.depth_axis ? script.depth : axis == script.axis ? extent : 1;
    script.row_tasks.push_back(ceil_div(extent, taken));
    script.tasks *= script.row_tasks.back();
    elements *= std::min(extent, taken);
  }
  script.task_cost = std::clamp<std::int64_t>(elements, kShort, 1 << 30) * std::ssize(plan.values);
}

}  // namespace

Script::Script(const Plan& source, int threads)
    : Direction(choose_direction(source)),
      plan(source),
      rows(plan.range(Group::Row)),
      columns(plan.range(Group::Column)),
      inners(plan.range(Group::Inner)),
      row_count(plan.count(Group::Row)),
      column_count(plan.count(Group::Column)),
      inner_count(plan.count(Group::Inner)),
      stores_columns(plan.stores_columns()),
      across_rows(axis < rows.last),
      layers_columns(layer_axis == columns.last - 1),
      layers_rows(layer_axis && !across_rows) {
  describe_steps(*this);
  choose_tiles(*this);
  const SharedBlocks blocks(*this);
  choose_block(*this, blocks, threads);
  Arranger(*this).arrange();
  place_results(*this);
  lay_out_scratch(*this, blocks);
  choose_stacks(*this);
  choose_prefetches(*this);
  cut_into_tasks(*this);
}

}  // namespace phalanx::backend::cpu
