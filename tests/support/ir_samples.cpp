#include "support/ir_samples.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernel/builder.hpp"

namespace phalanx::testing {
namespace {

using core::Op;
using kernel::ir::Atomic;
using kernel::ir::Id;

constexpr int kDTypeCount = static_cast<int>(DType::Float64) + 1;
constexpr int kValues = 16;
constexpr int kThreads = kValues * kValues;
constexpr int kGroupSize = kThreads / IrSample::kGroups;

core::Bits awkward_value(DType dtype, std::size_t i) {
  if (dtype == DType::Bool) return i % 2;
  if (core::is_floating(dtype)) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    // Among them are ties of both halves, a subnormal float16, and the first numbers past the integers'
    // ranges.
    constexpr std::array<double, kValues> kFloats{0,      -0.0,    1 + 0x3p-11, -1 - 0x1p-8, 2.5,    -7,
                                                  3,      0.3,     0x3p-24,     65520,       0x1p31, 0x1p32,
                                                  0x1p63, -0x1p64, kInfinity,   NAN};
    return core::encode(kFloats.at(i), dtype);
  }
  const core::Bits top = core::Bits{1} << ((8 * itemsize(dtype)) - 1);
  const std::array<core::Bits, kValues> integers{
      0, 1, 2, 3, 7, 8, 31, 32, 63, 64, ~0ULL, ~2ULL, ~6ULL, top, top - 1, 0x0123456789abcdef};
  return integers.at(i) & (top | (top - 1));
}

/// Each thread has one pair of the awkward values of each dtype, and a place of its own for each result.
class Sampler : public kernel::ir::Builder {
 public:
  explicit Sampler(const std::string& name) : Builder(name, kGroupSize) {
    for (int i = 0; i < kDTypeCount; ++i) add_buffer({static_cast<DType>(i), true});
    thread = index(Op::Add, index_with(Op::Multiply, group_index(DType::Int32), kGroupSize), local);
  }

  Id first(DType of) { return load_stable(buffer(of), index_with(Op::FloorDivide, thread, kValues)); }
  Id second(DType of) { return load_stable(buffer(of), index_with(Op::Remainder, thread, kValues)); }
  Id number(std::int64_t value) { return integer(DType::Int32, value); }
  static int buffer(DType of) { return static_cast<int>(of); }

  /// The start of `kThreads` unused elements, which hold 0.
  int reserve(DType of) { return kThreads * ++rows_.at(static_cast<std::size_t>(of)); }
  /// Gives the place.
  Id keep(Id value) {
    const Id at = index_with(Op::Add, thread, reserve(dtype(value)));
    store(buffer(dtype(value)), at, value);
    return at;
  }

  IrSample sample(bool exact = true) && {
    std::vector<Memory> buffers;
    for (int i = 0; i < kDTypeCount; ++i) {
      const auto of = static_cast<DType>(i);
      Memory& memory = buffers.emplace_back((reserve(of))*itemsize(of));
      for (std::size_t k = 0; k < kValues; ++k) {
        const core::Bits bits = awkward_value(of, k);
        std::memcpy(&memory[k * itemsize(of)], &bits, itemsize(of));
      }
    }
    return {std::move(*this).finish(), std::move(buffers), exact};
  }

  Id local = thread_index(DType::Int32);
  Id thread;

 private:
  std::array<int, kDTypeCount> rows_{};
};

bool is_exact(Op op, DType dtype) {
  return !core::is_floating(dtype) || !core::info(op).slow || op == Op::Sqrt || op == Op::Divide ||
         op == Op::FloorDivide || op == Op::Remainder;
}

void add_operations(Sampler& s, DType dtype, bool exact) {
  for (std::size_t i = 0; i < std::size(core::kOperations); ++i) {
    const auto op = static_cast<Op>(i);
    const core::OpInfo& info = core::info(op);
    if (op == Op::Cast || is_exact(op, dtype) != exact || !core::computes(info.takes, core::kind_of(dtype)))
      continue;
    if (op == Op::Where) {
      s.keep(s.apply(op, s.second(DType::Bool), s.first(dtype), s.second(dtype)));
    } else {
      s.keep(s.apply(op, s.first(dtype), info.arity == 2 ? s.second(dtype) : kernel::ir::kNone));
    }
  }
}

void add_moves(Sampler& s, DType dtype) {
  const Id value = s.first(dtype);
  for (int i = 0; i < kDTypeCount; ++i) {
    const auto to = static_cast<DType>(i);
    s.keep(s.cast(value, to));
    if (itemsize(to) == itemsize(dtype) && to != DType::Bool && dtype != DType::Bool)
      s.keep(s.bitcast(value, to));
  }
  for (const std::size_t i : {1, 3, 13, 15}) s.keep(s.constant(dtype, awkward_value(dtype, i)));
  s.keep(s.shuffle_xor(value, 17));
  s.keep(s.shuffle(value, s.index_with(Op::Add, s.subgroup_size(), -1)));

  // Through shared memory to the other end of the group, with wide accesses.
  const int shared = s.add_buffer({dtype, true, kGroupSize * 4});
  std::array<Id, 4> values{};
  const Id from = s.index_with(Op::Multiply, s.index_with(Op::Remainder, s.thread, kValues / 4), 4);
  for (int i = 0; i < 4; ++i) values.at(i) = s.load_stable(Sampler::buffer(dtype), from, 4, i);
  s.store(shared, s.index_with(Op::Multiply, s.local, 4), values);
  s.barrier();
  s.keep(s.load(shared, s.apply(Op::Subtract, s.number((kGroupSize * 4) - 1), s.local)));
}

void add_atomics(Sampler& s, DType dtype) {
  const int buffer = Sampler::buffer(dtype);
  // Several threads add to each element, and to its neighbours in the same word.
  const Id small = s.cast(s.index_with(Op::Add, s.index_with(Op::Remainder, s.thread, 7), -3), dtype);
  s.atomic(Atomic::Add, buffer,
           s.index_with(Op::Add, s.index_with(Op::Remainder, s.thread, 11), s.reserve(dtype)), small);
  const int shared = s.add_buffer({dtype, true, 3});
  const Id cell = s.index_with(Op::Remainder, s.local, 3);
  s.when(s.apply(Op::Less, s.local, s.number(3)), [&] { s.store(shared, cell, small); });
  s.barrier();
  s.atomic(Atomic::Add, shared, cell, small);
  s.barrier();
  s.keep(s.load(shared, cell));

  if (dtype == DType::Float32) s.keep(s.atomic(Atomic::Add, buffer, s.keep(s.first(dtype)), small));
  if (dtype != DType::Int32 && dtype != DType::UInt32) return;
  for (int i = 0; i <= static_cast<int>(Atomic::CompareExchange); ++i) {
    const auto atomic = static_cast<Atomic>(i);
    const Id expected = atomic == Atomic::CompareExchange ? s.integer(dtype, 3) : kernel::ir::kNone;
    s.keep(s.atomic(atomic, buffer, s.keep(s.first(dtype)), s.second(dtype), expected));
  }
}

IrSample control_flow() {
  Sampler s("control flow; \"*/\n");
  const Id steps = s.variable(s.number(0));
  s.repeat([&] {
    s.loop(s.number(0), s.number(9), s.number(2), [&](Id i) {
      s.when(s.apply(Op::Greater, i, s.local), [&] { s.leave(); });
      s.set(steps, s.apply(Op::Add, s.get(steps), s.number(1)));
    });
    s.when(s.apply(Op::Greater, s.get(steps), s.thread), [&] { s.leave(); });
  });
  s.keep(s.get(steps));
  s.keep(s.subgroup_size());
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    const Id whole = s.cast(s.thread, dtype);
    s.keep(s.multiply_add(whole, s.integer(dtype, 3), s.cast(s.local, dtype)));
  }
  return std::move(s).sample();
}

}  // namespace

std::vector<IrSample> ir_samples() {
  std::vector<IrSample> samples{control_flow()};
  Sampler functions("functions");
  for (int i = 0; i < kDTypeCount; ++i) {
    const auto dtype = static_cast<DType>(i);
    Sampler s(to_string(dtype));
    add_operations(s, dtype, true);
    add_operations(functions, dtype, false);
    add_moves(s, dtype);
    if (dtype != DType::Bool) add_atomics(s, dtype);
    samples.push_back(std::move(s).sample());
  }
  samples.push_back(std::move(functions).sample(false));
  return samples;
}

}  // namespace phalanx::testing
