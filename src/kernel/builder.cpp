#include "kernel/builder.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace phalanx::kernel::ir {

using core::Op;

Builder::Builder(std::string name, int group_size) : blocks_(1) {
  program_.name = std::move(name);
  program_.group_size = group_size;
}

int Builder::add_buffer(Buffer buffer) {
  program_.buffers.push_back(buffer);
  return static_cast<int>(program_.buffers.size() - 1);
}

Id Builder::add_parameter(DType dtype) {
  program_.parameters.push_back(dtype);
  return pure(
      {.code = Code::Parameter, .dtype = dtype, .number = static_cast<int>(program_.parameters.size() - 1)});
}

Id Builder::constant(DType dtype, core::Bits bits) {
  return pure({.code = Code::Constant, .dtype = dtype, .bits = bits});
}

Id Builder::apply(Op op, Id a, Id b, Id c) {
  const DType result = core::info(op).gives_bool ? DType::Bool : dtype(op == Op::Where ? b : a);
  return pure(with_args({.code = Code::Apply, .dtype = result, .op = op}, {a, b, c}));
}

Id Builder::cast(Id value, DType to) {
  if (dtype(value) == to) return value;
  return pure(with_args({.code = Code::Apply, .dtype = to, .op = Op::Cast}, {value}));
}

Id Builder::multiply_add(Id a, Id b, Id c) {
  return pure(with_args({.code = Code::MultiplyAdd, .dtype = dtype(a)}, {a, b, c}));
}

Id Builder::index(Op op, Id a, Id b) {
  const auto known = [&](Id id) -> std::optional<std::int64_t> {
    if (program_[id].code != Code::Constant) return std::nullopt;
    return core::decode(program_[id].bits, dtype(id)).as<std::int64_t>();
  };
  if ((op == Op::Add || op == Op::Multiply) && known(a)) std::swap(a, b);
  const auto x = known(a);
  const auto y = known(b);
  if (y == (op == Op::Add ? 0 : 1)) return op == Op::Remainder ? integer(dtype(a), 0) : a;
  if (op == Op::Multiply && y == 0) return b;
  if (op == Op::Add && x && y) return integer(dtype(a), *x + *y);
  if (op == Op::Multiply && x && y) return integer(dtype(a), *x * *y);
  return pure(with_args({.code = Code::Index, .dtype = dtype(a), .op = op}, {a, b}));
}

Id Builder::load_stable(int buffer, Id at, int width, int element) {
  const DType type = program_.buffers[static_cast<std::size_t>(buffer)].dtype;
  const Id loaded =
      pure(with_args({.code = Code::Load, .dtype = type, .number = buffer, .width = width}, {at}));
  if (width == 1) return loaded;
  return pure(with_args({.code = Code::Element, .dtype = type, .number = element}, {loaded}));
}

Id Builder::load(int buffer, Id at) {
  const DType type = program_.buffers[static_cast<std::size_t>(buffer)].dtype;
  return effect(with_args({.code = Code::Load, .dtype = type, .number = buffer}, {at}));
}

void Builder::store(int buffer, Id at, std::span<const Id> values) {
  Instruction store{.code = Code::Store,
                    .dtype = dtype(values[0]),
                    .number = buffer,
                    .width = static_cast<int>(values.size())};
  store.args[0] = at;
  std::ranges::copy(values, store.args.begin() + 1);
  effect(store);
}

void Builder::atomic_add(int buffer, Id at, Id value) {
  effect(with_args({.code = Code::AtomicAdd, .dtype = dtype(value), .number = buffer}, {at, value}));
}

Id Builder::variable(Id initial) {
  return effect(with_args({.code = Code::Variable, .dtype = dtype(initial)}, {initial}));
}

Id Builder::get(Id variable) {
  return effect(with_args({.code = Code::Get, .dtype = dtype(variable)}, {variable}));
}

void Builder::set(Id variable, Id value) { effect(with_args({.code = Code::Set}, {variable, value})); }

Id Builder::shuffle_xor(Id value, int mask) {
  return effect(with_args({.code = Code::ShuffleXor, .dtype = dtype(value), .number = mask}, {value}));
}

void Builder::barrier() { effect({.code = Code::Barrier}); }

void Builder::when(Id condition, const std::function<void()>& body) {
  if (condition == kNone) return body();
  nest(with_args({.code = Code::If}, {condition}), [&](Id) { body(); });
}

void Builder::loop(Id begin, Id end, Id step, const std::function<void(Id)>& body) {
  nest(with_args({.code = Code::Loop, .dtype = dtype(begin)}, {begin, end, step}), body);
}

Program Builder::finish() && {
  program_.order = std::move(blocks_[0].order);
  return std::move(program_);
}

Instruction Builder::with_args(Instruction instruction, std::initializer_list<Id> args) {
  std::ranges::copy(args, instruction.args.begin());
  return instruction;
}

Id Builder::place(const Instruction& instruction, std::size_t depth) {
  const auto id = static_cast<Id>(program_.instructions.size());
  program_.instructions.push_back(instruction);
  depths_.push_back(depth);
  blocks_[depth].order.push_back(id);
  return id;
}

Id Builder::pure(const Instruction& instruction) {
  std::size_t depth = 0;
  for (const Id arg : instruction.args) {
    if (arg != kNone) depth = std::max(depth, depths_[static_cast<std::size_t>(arg)]);
  }
  const auto [entry, is_new] = blocks_.at(depth).known.try_emplace(instruction, kNone);
  if (is_new) entry->second = place(instruction, depth);
  return entry->second;
}

// A block joins its parent only when it closes, so whatever moved out of it meanwhile comes first.
void Builder::nest(const Instruction& head, const std::function<void(Id)>& body) {
  blocks_.emplace_back();
  body(effect(head));
  effect({.code = Code::End});
  const std::vector<Id> order = std::move(blocks_.back().order);
  blocks_.pop_back();
  blocks_.back().order.insert(blocks_.back().order.end(), order.begin(), order.end());
}

}  // namespace phalanx::kernel::ir
