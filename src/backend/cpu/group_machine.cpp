#include "backend/cpu/group_machine.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "backend/cpu/elements.hpp"

namespace phalanx::backend::cpu {

using kernel::ir::Code;
using kernel::ir::Instruction;

GroupMachine::GroupMachine(const GroupScript& script, std::vector<Region> buffers,
                           std::span<const core::Bits> parameters, Options options)
    : script_(script),
      buffers_(std::move(buffers)),
      parameters_(parameters),
      options_(std::move(options)),
      registers_(script.register_bytes / sizeof(Line)),
      blocks_(script.depth + 1, Block{std::vector<std::uint8_t>(script.lanes), script.threads}),
      test_(script.lanes) {
  const kernel::ir::Program& program = script.program;
  const auto parameter = [&](int number) {
    const auto i = static_cast<std::size_t>(number);
    return core::decode(parameters[i], program.parameters[i]).as<std::int64_t>();
  };
  for (std::size_t i = 0; i < program.buffers.size(); ++i) {
    const kernel::ir::Buffer& buffer = program.buffers[i];
    if (buffer.shared_size != 0) {
      shared_.emplace_back(static_cast<std::size_t>(buffer.shared_size) * itemsize(buffer.dtype));
      buffers_.push_back({shared_.back().data(), 0, buffer.shared_size});
    } else if (buffer.bounds != -1) {
      buffers_[i].first = parameter(buffer.bounds);
      buffers_[i].count = parameter(buffer.bounds + 1);
    }
  }
  std::fill_n(blocks_[0].mask.begin(), script.threads, 1);
  for (const Id id : script.prologue) {
    if (options_.observer) options_.observer(*this, id, false);
    execute(id);
  }
}

void GroupMachine::run(std::int64_t group) {
  group_ = group;
  depth_ = 0;
  // A kernel that counts on zeros, or on the last group's values, must not work by luck.
  for (std::vector<std::byte>& memory : shared_) std::memset(memory.data(), 1, memory.size());
  run_range(0, script_.order.size());
}

std::byte* GroupMachine::place(Id id, std::size_t part) const {
  const GroupScript::Step& step = script_.step(id);
  return reinterpret_cast<std::byte*>(registers_.data()) + step.offset + (part * length(id) * step.size);
}

Input GroupMachine::input(Id id, std::size_t part) const {
  if (id == kernel::ir::kNone) return {};
  return {place(id, part), script_.step(id).uniform ? 0 : kVarying};
}

core::Bits GroupMachine::bits(Id id, std::size_t thread) const {
  const Input in = input(id);
  return element(in.data, script_.step(id).size, thread & in.mask);
}

std::int64_t GroupMachine::integer(Id id, std::size_t thread) const {
  const core::Bits value = bits(id, thread);
  return script_.program[id].dtype == DType::Int32 ? core::from_bits<std::int32_t>(value)
                                                   : static_cast<std::int64_t>(value);
}

void GroupMachine::copy(Id to, Input from) {
  write_strided(place(to), script_.step(to).size, 1, from, length(to));
}

void GroupMachine::run_range(std::size_t first, std::size_t end) {
  for (std::size_t position = first; position < end && blocks_[depth_].active > 0; ++position) {
    const Id id = script_.order[position];
    if (options_.observer) options_.observer(*this, id, false);
    if (script_.program[id].opens_block()) {
      run_block(id, position + 1);
      position = script_.step(id).end;
    } else {
      execute(id);
    }
  }
}

void GroupMachine::run_block(Id head, std::size_t body) {
  const Instruction& in = script_.program[head];
  const GroupScript::Step& step = script_.step(head);
  Block& block = blocks_[++depth_];
  block = blocks_[depth_ - 1];
  block.loop = in.code != Code::If;
  if (in.code == Code::If) {
    keep_where(input(in.args[0]));
    run_range(body, step.end);
  }
  if (in.code == Code::Loop) copy(head, input(in.args[0]));
  while (block.loop && block.active > 0 && !(options_.stopped && options_.stopped())) {
    if (in.code == Code::Loop) {
      const Input counter = input(head);
      const Input end = input(in.args[1]);
      step.map(test_.data(), {counter, end}, std::max(length(head), length(in.args[1])));
      keep_where({test_.data(), counter.mask | end.mask});
    }
    run_range(body, step.end);
    if (in.code == Code::Loop && block.active > 0) {
      if (options_.observer) options_.observer(*this, head, true);
      step.then(place(head), {input(head), input(in.args[2])}, length(head));
    }
  }
  --depth_;
}

void GroupMachine::keep_where(Input condition) {
  Block& block = blocks_[depth_];
  const auto* holds = static_cast<const std::uint8_t*>(condition.data);
  if (condition.mask == 0) {
    if (*holds == 0) block.active = 0;
    return;
  }
  std::uint8_t* mask = block.mask.data();
  unsigned active = 0;
  for (std::size_t t = 0, lanes = script_.lanes; t < lanes; ++t) active += mask[t] &= holds[t];
  block.active = active;
}

void GroupMachine::leave_loop() {
  Block& leaving = blocks_[depth_];
  for (std::size_t depth = depth_; !blocks_[depth].loop; --depth) {
    Block& outer = blocks_[depth - 1];
    for (std::size_t t = 0; t < script_.lanes; ++t) outer.mask[t] ^= leaving.mask[t];
    outer.active -= leaving.active;
  }
  leaving.active = 0;
}

// No operation traps, so those without side effects run in all lanes, whatever the mask.
void GroupMachine::execute(Id id) {
  const Instruction& in = script_.program[id];
  const GroupScript::Step& step = script_.step(id);
  const Block& block = blocks_[depth_];
  const auto number = static_cast<std::size_t>(in.number);
  const auto operand = [&](std::size_t i) { return input(in.args[i]); };
  const auto spread = [&](auto value) { fill(place(id), step.size, static_cast<core::Bits>(value), kChunk); };
  switch (in.code) {
    case Code::Constant: return spread(in.bits);
    case Code::Parameter: return spread(parameters_[number]);
    case Code::GroupIndex: return spread(group_);
    case Code::SubgroupSize: return spread(options_.subgroup_size);
    case Code::ThreadIndex:
      for (std::size_t t = 0; t < script_.lanes; ++t) fill(place(id) + (t * step.size), step.size, t, 1);
      return;
    case Code::Apply:
    case Code::Index: return step.map(place(id), {operand(0), operand(1), operand(2)}, length(id));
    case Code::MultiplyAdd:
      step.map(place(id), {operand(0), operand(1)}, length(id));
      return step.then(place(id), {input(id), operand(2)}, length(id));
    case Code::Element: return copy(id, input(in.args[0], number));
    case Code::Bitcast:
    case Code::Variable:
    case Code::Get: return copy(id, operand(0));
    case Code::Set:
      if (block.active == script_.threads) return copy(in.args[0], operand(1));
      return step.map(place(in.args[0]), {Input{block.mask.data(), kVarying}, operand(1), operand(0)},
                      script_.lanes);
    case Code::Load:
    case Code::Store:
    case Code::Atomic: return access(id);
    case Code::ShuffleXor:
    case Code::Shuffle: return shuffle(id);
    case Code::Barrier:
      if (block.active == script_.threads) return;
      diverged(fmt::format("only {} of {} threads reach a barrier", block.active, script_.threads));
    case Code::Break: return leave_loop();
    case Code::If:
    case Code::Loop:
    case Code::Repeat:
    case Code::End: return;
  }
}

void GroupMachine::shuffle(Id id) {
  const Instruction& in = script_.program[id];
  const std::size_t size = script_.step(id).size;
  const auto low = static_cast<std::size_t>(options_.subgroup_size - 1);
  for (std::size_t t = 0; t < script_.threads; ++t) {
    if (is_active(t) != is_active(t & ~low)) diverged("only part of a subgroup reaches a subgroup operation");
    const std::size_t lane =
        in.code == Code::Shuffle ? bits(in.args[1], t) : t ^ static_cast<std::size_t>(in.number);
    const std::size_t from = std::min((t & ~low) | (lane & low), script_.threads - 1);
    fill(place(id) + (t * size), size, bits(in.args[0], from), 1);
  }
}

void GroupMachine::diverged(const std::string& problem) const {
  throw InvalidState(
      fmt::format("kernel {}: in group {}, {}; move it out of the branch or loop that the others skip",
                  script_.program.name, group_, problem));
}

}  // namespace phalanx::backend::cpu
