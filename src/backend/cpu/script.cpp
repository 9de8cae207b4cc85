#include "backend/cpu/script.hpp"

#include <algorithm>
#include <bit>

#include "core/shapes.hpp"

namespace phalanx::backend::cpu {
namespace {

using core::ceil_div;
using kernel::kNoValue;
using kernel::Plan;
using kernel::Value;
using Kind = Value::Kind;

/// The blocks of all values should fit in the first cache together.
constexpr std::size_t kCacheBytes = 24 << 10;
/// The most bytes that a thread keeps for later iterations.
constexpr std::size_t kKeptBytes = 512 << 10;
/// Shorter blocks spend more time in the interpreter than in their loops.
constexpr std::int64_t kShort = 32;
/// The columns in a task, where no reduction ties them together.
constexpr std::int64_t kRun = 1 << 14;

std::size_t index(ValueId id) { return static_cast<std::size_t>(id); }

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

void describe_steps(Script& script) {
  const Plan& plan = script.plan;
  script.steps.resize(plan.values.size());
  for (ValueId id = 0; id < std::ssize(plan.values); ++id) {
    const Value& value = plan[id];
    Step& step = script.steps[index(id)];
    step.size = itemsize(value.dtype);
    step.varies = value.at.stride(script.axis) != 0 || std::ranges::any_of(value.args, [&](ValueId arg) {
                    return arg != kNoValue && script.steps[index(arg)].varies;
                  });
    if (value.kind == Kind::Constant) script.constants.push_back(id);
    if (value.kind == Kind::Apply) {
      step.map = Map(value.op, plan[value.args[value.op == core::Op::Where ? 1 : 0]].dtype, value.dtype);
    }
    if (value.kind != Kind::Reduce) continue;
    const DType dtype = plan[value.args[0]].dtype;
    if (value.over == Group::Column && !script.across_rows) {
      step.varies = false;
      step.fold = fold_loop(value.reduction, dtype);
    } else if (core::gives_position(value.reduction)) {
      step.contest = contest_loop(value.reduction, dtype);
    } else {
      step.map = Map(core::combiner(value.reduction), dtype, dtype);
    }
  }
}

void choose_block(Script& script) {
  std::size_t bytes = 4;
  for (const Step& step : script.steps) bytes += step.varies ? step.size : 0;
  const auto fitting =
      static_cast<std::int64_t>(std::clamp<std::size_t>(std::bit_floor(kCacheBytes / bytes), 256, 2048));
  script.block = std::min(fitting, core::round_up(script.plan.axes[script.axis].extent, kChunk));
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
      if (pass_ < phases) continue;
      for (const kernel::Store& store : plan_.stores) {
        need(store.value, nullptr);
        need(store.index, nullptr);
      }
    }
  }

 private:
  Pass& pass() { return script_.passes[static_cast<std::size_t>(pass_)]; }

  void need(ValueId id, std::vector<ValueId>* inner_body) {
    if (id == kNoValue || plan_[id].kind == Kind::Constant || plan_[id].reduces(Group::Column)) return;
    const Value& value = plan_[id];
    Step& step = script_.steps[index(id)];
    int& first_pass = first_pass_[index(id)];
    if (value.varies_in(Group::Inner)) {
      if (std::ranges::find(*inner_body, id) != inner_body->end()) return;
      for (const ValueId arg : value.args) need(arg, inner_body);
      inner_body->push_back(id);
      if (script_.across_rows && value.kind == Kind::Load && !value.varies_in(Group::Column))
        keep(step, Group::Inner);
      return;
    }
    const bool per_column = value.varies_in(Group::Column);
    if (per_column ? in_pass_[index(id)] : first_pass >= 0) return;
    in_pass_[index(id)] = true;
    if (first_pass >= 0 && is_worth_keeping(value) && keep(step, Group::Column))
      return pass().reused.push_back(id);
    if (first_pass < 0) first_pass = pass_;
    if (value.reduces(Group::Inner)) step.body.clear();
    for (const ValueId arg : value.args) need(arg, &step.body);
    (per_column ? pass().body : pass().before).push_back(id);
  }

  [[nodiscard]] bool is_worth_keeping(const Value& value) const {
    if (value.kind == Kind::Load) return value.args[0] != kNoValue || value.at.stride(script_.axis) != 1;
    return value.kind == Kind::Reduce || (value.kind == Kind::Apply && core::info(value.op).slow);
  }

  bool keep(Step& step, Group over) {
    if (step.kept || !step.varies) return step.kept;
    // Along the columns, blocks lie end to end, which only holds if there is one column axis.
    const kernel::AxisRange axes = plan_.range(over);
    if (!script_.across_rows && axes.last - axes.first > 1) return false;
    const auto count = static_cast<std::size_t>(plan_.count(over));
    if (count > kKeptBytes) return false;
    const std::size_t bytes =
        count * step.size * static_cast<std::size_t>(script_.across_rows ? script_.block : 1);
    if (kept_bytes_ + bytes > kKeptBytes) return false;
    kept_bytes_ += bytes;
    step.kept = true;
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

void lay_out_scratch(Script& script) {
  for (std::size_t id = 0; id < script.steps.size(); ++id) {
    Step& step = script.steps[id];
    auto elements = static_cast<std::size_t>(step.varies ? script.block : kChunk);
    // A reduction has two more blocks of the widest dtype in front: its running result, and a wider total.
    if (script.plan.values[id].kind == Kind::Reduce) script.scratch_bytes += 2 * elements * sizeof(double);
    if (step.kept) {
      const auto count = static_cast<std::size_t>(script.plan.count(step.kept_over));
      elements = script.across_rows ? elements * count : count + kChunk;
    }
    step.scratch = script.scratch_bytes;
    script.scratch_bytes +=
        static_cast<std::size_t>(core::round_up(static_cast<std::int64_t>(elements * step.size), 64));
  }
}

}  // namespace

Script::Script(const Plan& source) : plan(source), axis(choose_axis(source)) {
  across_rows = plan.axes[axis].group == Group::Row;
  describe_steps(*this);
  choose_block(*this);
  Arranger(*this).arrange();
  lay_out_scratch(*this);

  const std::int64_t columns = plan.count(Group::Column);
  const std::int64_t extent = plan.axes[axis].extent;
  span = plan.span != 0 ? plan.span : plan.phases() == 0 ? std::min(columns, kRun) : columns;
  runs = ceil_div(columns, span);
  tasks = runs *
          (across_rows ? plan.count(Group::Row) / extent * ceil_div(extent, block) : plan.count(Group::Row));
  const std::int64_t elements = span * plan.count(Group::Inner) * (across_rows ? block : 1);
  task_cost = std::min<std::int64_t>(std::max(elements, kShort), 1 << 30) * std::ssize(plan.values);
}

std::int64_t choose_span(const Plan& plan) {
  constexpr std::int64_t kEnoughTasks = 64;
  constexpr std::int64_t kLeastElements = 1 << 16;
  if (!plan.can_split()) return 0;
  const std::size_t axis = choose_axis(plan);
  const std::int64_t together =
      plan.axes[axis].group == Group::Row ? std::min<std::int64_t>(plan.axes[axis].extent, 1024) : 1;
  const std::int64_t tasks = plan.count(Group::Row) / together;
  const std::int64_t columns = plan.count(Group::Column);
  const std::int64_t least =
      std::max<std::int64_t>(kLeastElements / together / plan.count(Group::Inner), 256);
  if (tasks >= kEnoughTasks || columns < 2 * least) return 0;
  return core::round_up(std::max(least, columns / ceil_div(2 * kEnoughTasks, tasks)), 256);
}

}  // namespace phalanx::backend::cpu
