#include "kernel/confine.hpp"

#include <algorithm>
#include <utility>

#include "kernel/ranges.hpp"

namespace phalanx::kernel {
namespace {

using core::Op;
using ir::Code;
using ir::Id;
using ir::Instruction;
using ir::kNone;

constexpr std::size_t at(int id) { return static_cast<std::size_t>(id); }

class Confiner {
 public:
  Confiner(const ir::Program& traced, const Placement& placement)
      : traced_(traced),
        wide_(placement.wide),
        ranges_(ir::find_ranges(traced)),
        ids_(traced.instructions.size(), kNone),
        used_(traced.instructions.size()),
        parameters_(traced.parameters.size(), kNone) {
    // The prefix keeps clear of every language's keywords and of the emitters' own names.
    result_.name = "kernel_" + traced.name;
    result_.group_size = traced.group_size;
    result_.parameters = traced.parameters;
    for (std::size_t i = 0; i < traced.buffers.size(); ++i) {
      const ir::Buffer& buffer = traced.buffers[i];
      const int number =
          buffer.shared_size == 0 ? placement.allocations[i] : static_cast<int>(result_.buffers.size());
      if (at(number) == result_.buffers.size())
        result_.buffers.push_back({.dtype = buffer.dtype, .shared_size = buffer.shared_size});
      result_.buffers[at(number)].written |= buffer.written;
      numbers_.push_back(number);
    }
    for (const Instruction& in : traced.instructions) {
      for (const Id arg : in.args) {
        if (arg != kNone) used_[at(arg)] = true;
      }
    }
  }

  ir::Program run() && {
    for (const Id id : traced_.order) {
      Instruction in = traced_[id];
      for (Id& arg : in.args) arg = arg == kNone ? kNone : ids_[at(arg)];
      // Plain signed arithmetic divides faster, and lets a compiler fold offsets into addresses.
      if (ranges_[at(id)].is_index && !core::is_unsigned(in.dtype)) in.code = Code::Index;
      const bool accesses = in.code == Code::Load || in.code == Code::Store || in.code == Code::Atomic;
      ids_[at(id)] = accesses ? access(id, in) : add(in);
      if (in.code == Code::Parameter) parameters_[at(in.number)] = ids_[at(id)];
    }
    return std::move(result_);
  }

 private:
  Id add(const Instruction& in) {
    result_.order.push_back(static_cast<Id>(result_.instructions.size()));
    result_.instructions.push_back(in);
    return result_.order.back();
  }

  Id add(Code code, DType dtype, Op op, Id a, Id b = kNone, Id c = kNone) {
    return add({.code = code, .dtype = dtype, .op = op, .args = {a, b, c, kNone, kNone}});
  }
  Id add(Code code, DType dtype, Id a, Id b = kNone) { return add(code, dtype, Op::Cast, a, b); }
  Id constant(DType dtype, int value) {
    return add({.code = Code::Constant, .dtype = dtype, .bits = core::encode(value, dtype)});
  }
  Id cast(Id value, DType to) { return result_[value].dtype == to ? value : add(Code::Apply, to, value); }

  /// Compared without a sign, a negative index is too large.
  Id is_below(Id index, Id count, DType positions) {
    const bool narrow = positions == DType::Int32 && result_[index].dtype == DType::Int32;
    const auto bits = [&](Id value) {
      return add(Code::Bitcast, narrow ? DType::UInt32 : DType::UInt64,
                 cast(value, narrow ? DType::Int32 : DType::Int64));
    };
    const Id left = bits(index);
    return add(Code::Apply, DType::Bool, Op::Less, left, bits(count));
  }

  Id access(Id id, Instruction in) {
    const ir::Buffer& buffer = traced_.buffers[at(in.number)];
    const bool shared = buffer.shared_size != 0;
    const DType positions = wide_ && !shared ? DType::Int64 : DType::Int32;
    const ir::Range& range = ranges_[at(traced_[id].args[0])];
    const Id index = in.args[0];
    in.number = numbers_[at(in.number)];
    in.args[0] = cast(index, positions);
    if (shared && range.low >= 0 && range.high < buffer.shared_size) return add(in);

    const Id count = shared ? constant(positions, buffer.shared_size) : parameters_[at(buffer.bounds + 1)];
    const Id inside = is_below(index, count, positions);
    const auto finish = [&] {
      if (!shared)
        in.args[0] =
            add(Code::Index, positions, Op::Add, cast(parameters_[at(buffer.bounds)], positions), in.args[0]);
      return add(in);
    };
    if (in.code == Code::Load) {
      in.args[0] = add(Code::Apply, positions, Op::Where, inside, in.args[0], constant(positions, 0));
      return finish();
    }
    const Id old = used_[at(id)] ? add(Code::Variable, in.dtype, constant(in.dtype, 0)) : kNone;
    add(Code::If, DType::Bool, inside);
    const Id done = finish();
    if (old != kNone) add(Code::Set, DType::Bool, old, done);
    add({.code = Code::End});
    return old == kNone ? kNone : add(Code::Get, in.dtype, old);
  }

  const ir::Program& traced_;
  bool wide_;
  std::vector<ir::Range> ranges_;
  std::vector<Id> ids_;  ///< In the result, of each traced instruction.
  std::vector<bool> used_;
  std::vector<Id> parameters_;
  std::vector<int> numbers_;  ///< In the result, of each traced buffer.
  ir::Program result_;
};

}  // namespace

ir::Program confine(const ir::Program& traced, const Placement& placement) {
  return Confiner(traced, placement).run();
}

}  // namespace phalanx::kernel
