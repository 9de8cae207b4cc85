#include "backend/cpu/group_script.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "core/rounding.hpp"

namespace phalanx::backend::cpu {
namespace {

using core::Op;
using kernel::ir::Code;
using kernel::ir::Id;
using kernel::ir::Instruction;
using kernel::ir::kNone;

constexpr std::size_t at(Id id) { return static_cast<std::size_t>(id); }

/// Whether the result depends only on the operands and the launch.
bool is_function(Code code) {
  return code == Code::Constant || code == Code::Parameter || code == Code::SubgroupSize ||
         code == Code::Apply || code == Code::Index || code == Code::MultiplyAdd || code == Code::Bitcast ||
         code == Code::Element;
}

GroupScript::Step make_step(const GroupScript& script, const Instruction& in) {
  const auto uniform = [&](Id id) { return id == kNone || script.step(id).uniform; };
  const auto operand = [&](std::size_t i) { return script.program[in.args[i]].dtype; };
  GroupScript::Step step{.size = itemsize(in.dtype)};
  if (is_function(in.code) || in.code == Code::GroupIndex || in.code == Code::Load)
    step.uniform = std::ranges::all_of(in.args, uniform);
  if (in.code == Code::Apply || in.code == Code::Index)
    step.map = map_loop(in.op, operand(in.op == Op::Where ? 1 : 0), in.dtype);
  if (in.code == Code::Set) step.map = map_loop(Op::Where, operand(0), operand(0));
  if (in.code == Code::MultiplyAdd) step.map = map_loop(Op::Multiply, in.dtype, in.dtype);
  if (in.code == Code::Loop) {
    step.uniform = uniform(in.args[0]) && uniform(in.args[2]);
    step.map = map_loop(Op::Less, in.dtype, DType::Bool);
  }
  if (in.code == Code::MultiplyAdd || in.code == Code::Loop)
    step.then = map_loop(Op::Add, in.dtype, in.dtype);
  return step;
}

/// For each position in the order, the results that nothing needs after it.
std::vector<std::vector<Id>> find_deaths(const GroupScript& script) {
  const std::size_t count = script.order.size();
  std::vector<std::size_t> born(script.steps.size(), count);
  std::vector<std::size_t> last(script.steps.size());
  std::vector<Id> loops;
  for (std::size_t position = 0; position < count; ++position) {
    const Id id = script.order[position];
    const Instruction& in = script.program[id];
    born[at(id)] = position;
    last[at(id)] = std::max(position, script.step(id).end);
    if (in.code == Code::Loop || in.code == Code::Repeat) loops.push_back(id);
    for (const Id arg : in.args) {
      if (arg == kNone) continue;
      // What comes from outside a loop is needed in its later rounds too.
      const auto loop = std::ranges::find_if(loops, [&](Id head) { return born[at(head)] > born[at(arg)]; });
      last[at(arg)] = std::max(last[at(arg)], loop == loops.end() ? position : script.step(*loop).end);
    }
    if (!loops.empty() && script.step(loops.back()).end == position) loops.pop_back();
  }
  std::vector<std::vector<Id>> deaths(count);
  for (const Id id : script.order) deaths[last[at(id)]].push_back(id);
  return deaths;
}

/// Reusing registers keeps a long kernel in the first cache. No result overlaps its own operands.
void assign_slots(GroupScript& script) {
  const auto bytes = [&](Id id) {
    const GroupScript::Step& step = script.step(id);
    return core::whole_units(
        (step.uniform ? kChunk : script.lanes) * step.size * at(script.program[id].width), kCacheLine);
  };
  std::map<std::size_t, std::vector<std::size_t>> idle;
  const auto place = [&](Id id) {
    std::vector<std::size_t>& offsets = idle[bytes(id)];
    if (offsets.empty())
      offsets.push_back(std::exchange(script.register_bytes, script.register_bytes + bytes(id)));
    script.steps[at(id)].offset = offsets.back();
    offsets.pop_back();
  };
  std::ranges::for_each(script.prologue, place);
  const std::vector<std::vector<Id>> deaths = find_deaths(script);
  for (std::size_t position = 0; position < script.order.size(); ++position) {
    place(script.order[position]);
    for (const Id id : deaths[position]) idle[bytes(id)].push_back(script.step(id).offset);
  }
}

}  // namespace

GroupScript::GroupScript(kernel::ir::Program source)
    : program(std::move(source)),
      threads(at(program.group_size)),
      lanes(whole_chunks(threads)),
      steps(program.instructions.size()) {
  std::vector<bool> fixed(steps.size());
  std::vector<Id> open;
  for (const Id id : program.order) {
    const Instruction& in = program[id];
    steps[at(id)] = make_step(*this, in);
    fixed[at(id)] = open.empty() && (is_function(in.code) || in.code == Code::ThreadIndex) &&
                    std::ranges::all_of(in.args, [&](Id arg) { return arg == kNone || fixed[at(arg)]; });
    if (in.opens_block()) open.push_back(id);
    depth = std::max(depth, open.size());
    loops |= in.code == Code::Loop || in.code == Code::Repeat;
    if (in.code == Code::End) {
      steps[at(open.back())].end = order.size();
      open.pop_back();
    }
    (fixed[at(id)] ? prologue : order).push_back(id);
  }
  assign_slots(*this);
}

}  // namespace phalanx::backend::cpu
