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
  if (op == Op::Where) return pure(with_args({.code = Code::Apply, .dtype = dtype(b), .op = op}, {a, b, c}));
  if ((op == Op::Negative || op == Op::Abs) && core::is_half(dtype(a))) return change_sign_of_half(op, a);
  const DType result = core::info(op).gives_bool ? DType::Bool : dtype(a);
  const Instruction wide{.code = Code::Apply, .dtype = core::widened(result), .op = op};
  return convert(pure(with_args(wide, {widen(a), widen(b), widen(c)})), result);
}

// On the bits, this takes no conversion.
Id Builder::change_sign_of_half(Op op, Id value) {
  constexpr core::Bits kSign = 0x8000;
  const Id bits = bitcast(value, DType::UInt16);
  return bitcast(op == Op::Negative ? apply(Op::BitXor, bits, constant(DType::UInt16, kSign))
                                    : apply(Op::BitAnd, bits, constant(DType::UInt16, kSign - 1)),
                 dtype(value));
}

Id Builder::convert(Id value, DType to) {
  if (dtype(value) == to) return value;
  return pure(with_args({.code = Code::Apply, .dtype = to, .op = Op::Cast}, {value}));
}

Id Builder::cast(Id value, DType to) {
  if (dtype(value) == to) return value;
  value = widen(value);
  const DType from = dtype(value);
  if (!core::is_narrow(to)) return convert(value, to);
  if (core::is_floating(to))
    return convert(from == DType::Float64 ? round_to_odd(value) : convert(value, DType::Float32), to);
  value = convert(value, core::widened(to));
  if (core::is_floating(from)) {
    // Floats saturate, where integers wrap.
    const int bits = (static_cast<int>(itemsize(to)) * 8) - (core::is_unsigned(to) ? 0 : 1);
    const DType wide = dtype(value);
    value = apply(Op::Minimum, value, constant(wide, (1U << bits) - 1));
    if (!core::is_unsigned(to))
      value = apply(Op::Maximum, value, constant(wide, core::to_bits(-(1 << bits))));
  }
  return convert(value, to);
}

// The float32 neighbour with an odd last bit rounds to a half as the float64 itself would.
Id Builder::round_to_odd(Id value) {
  const Id near = convert(value, DType::Float32);
  const Id back = convert(near, DType::Float64);
  const Id overshot = apply(Op::Greater, apply(Op::Abs, back), apply(Op::Abs, value));
  const Id truncated = apply(Op::Subtract, bitcast(near, DType::UInt32), convert(overshot, DType::UInt32));
  return bitcast(apply(Op::BitOr, truncated, convert(apply(Op::NotEqual, back, value), DType::UInt32)),
                 DType::Float32);
}

Id Builder::bitcast(Id value, DType to) {
  if (program_[value].code == Code::Bitcast) value = program_[value].args[0];
  if (dtype(value) == to) return value;
  if (program_[value].code == Code::Constant) return constant(to, program_[value].bits);
  return pure(with_args({.code = Code::Bitcast, .dtype = to}, {value}));
}

Id Builder::multiply_add(Id a, Id b, Id c) {
  const Instruction wide{.code = Code::MultiplyAdd, .dtype = core::widened(dtype(a))};
  return convert(pure(with_args(wide, {widen(a), widen(b), widen(c)})), dtype(a));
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

std::vector<Id> Builder::load_wide(int buffer, Id at, int width) {
  const DType type = program_.buffers[static_cast<std::size_t>(buffer)].dtype;
  const Id loaded =
      effect(with_args({.code = Code::Load, .dtype = type, .number = buffer, .width = width}, {at}));
  std::vector<Id> elements(static_cast<std::size_t>(width), loaded);
  for (int i = 0; i < width && width > 1; ++i)
    elements[i] = pure(with_args({.code = Code::Element, .dtype = type, .number = i}, {loaded}));
  return elements;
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

Id Builder::atomic(Atomic atomic, int buffer, Id at, Id value, Id expected) {
  return effect(with_args({.code = Code::Atomic, .dtype = dtype(value), .atomic = atomic, .number = buffer},
                          {at, value, expected}));
}

Id Builder::variable(Id initial) {
  return effect(with_args({.code = Code::Variable, .dtype = dtype(initial)}, {initial}));
}

Id Builder::get(Id variable) {
  return effect(with_args({.code = Code::Get, .dtype = dtype(variable)}, {variable}));
}

void Builder::set(Id variable, Id value) { effect(with_args({.code = Code::Set}, {variable, value})); }

Id Builder::shuffle_xor(Id value, int mask) {
  const Id wide = widen(value);
  return convert(effect(with_args({.code = Code::ShuffleXor, .dtype = dtype(wide), .number = mask}, {wide})),
                 dtype(value));
}

Id Builder::shuffle(Id value, Id lane) {
  const Id wide = widen(value);
  return convert(effect(with_args({.code = Code::Shuffle, .dtype = dtype(wide)}, {wide, lane})),
                 dtype(value));
}

void Builder::barrier() { effect({.code = Code::Barrier}); }

void Builder::when(Id condition, const std::function<void()>& body) {
  if (condition == kNone) return body();
  nest(with_args({.code = Code::If}, {condition}), [&](Id) { body(); });
}

void Builder::loop(Id begin, Id end, Id step, const std::function<void(Id)>& body) {
  nest(with_args({.code = Code::Loop, .dtype = dtype(begin)}, {begin, end, step}), body);
}

void Builder::repeat(const std::function<void()>& body) {
  nest({.code = Code::Repeat}, [&](Id) { body(); });
}

Id Builder::append(const Instruction& instruction) {
  const bool is_pure = instruction.code < Code::Load || instruction.code == Code::Element;
  return is_pure ? pure(instruction) : effect(instruction);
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
