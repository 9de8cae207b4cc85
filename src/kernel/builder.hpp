// Builds programs in the kernel IR.
#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "kernel/ir.hpp"

namespace phalanx::kernel::ir {

/// An instruction without side effects is made once, and in the outermost block that has its arguments. So
/// callers may ask for a value wherever they need it.
class Builder {
 public:
  Builder(std::string name, int group_size);

  int add_buffer(Buffer buffer);
  Id add_parameter(DType dtype);

  /// What has been built so far, but for its order.
  [[nodiscard]] const Program& so_far() const { return program_; }
  [[nodiscard]] DType dtype(Id id) const { return program_[id].dtype; }
  Id constant(DType dtype, core::Bits bits);
  Id integer(DType dtype, std::int64_t value) { return constant(dtype, core::encode(value, dtype)); }
  Id thread_index(DType dtype) { return pure({.code = Code::ThreadIndex, .dtype = dtype}); }
  Id group_index(DType dtype) { return pure({.code = Code::GroupIndex, .dtype = dtype}); }
  Id subgroup_size() { return pure({.code = Code::SubgroupSize, .dtype = DType::Int32}); }

  /// Narrow operands are widened, and the result is rounded or wrapped to their dtype.
  Id apply(core::Op op, Id a, Id b = kNone, Id c = kNone);
  Id cast(Id value, DType to);
  Id bitcast(Id value, DType to);
  Id multiply_add(Id a, Id b, Id c);
  /// Arithmetic on indices. Folds constants.
  Id index(core::Op op, Id a, Id b);
  Id index_with(core::Op op, Id a, std::int64_t b) { return index(op, a, integer(dtype(a), b)); }

  /// Reads memory that is in range wherever `at` is known, and that does not change while the result matters.
  /// Gives element `element` of one access of `width`.
  Id load_stable(int buffer, Id at, int width = 1, int element = 0);
  /// Reads here and now.
  Id load(int buffer, Id at);
  /// Likewise, in one access. Gives its `width` elements.
  std::vector<Id> load_wide(int buffer, Id at, int width);
  void store(int buffer, Id at, std::span<const Id> values);
  void store(int buffer, Id at, Id value) { store(buffer, at, std::span(&value, 1)); }
  Id atomic(Atomic atomic, int buffer, Id at, Id value, Id expected = kNone);

  Id variable(Id initial);
  Id get(Id variable);
  void set(Id variable, Id value);
  Id shuffle_xor(Id value, int mask);
  Id shuffle(Id value, Id lane);
  void barrier();

  /// With no condition, `body` always runs.
  void when(Id condition, const std::function<void()>& body);
  void loop(Id begin, Id end, Id step, const std::function<void(Id)>& body);
  void repeat(const std::function<void()>& body);
  void leave() { effect({.code = Code::Break}); }

  /// Adds an instruction as it is. It opens no block, and if it is a load, it reads here and now.
  Id append(const Instruction& instruction);

  [[nodiscard]] Program finish() &&;

 private:
  struct Block {
    std::vector<Id> order;
    std::map<Instruction, Id> known;
  };

  static Instruction with_args(Instruction instruction, std::initializer_list<Id> args);
  Id convert(Id value, DType to);
  Id widen(Id value) { return value == kNone ? kNone : convert(value, core::widened(dtype(value))); }
  Id change_sign_of_half(core::Op op, Id value);
  Id round_to_odd(Id value);
  Id place(const Instruction& instruction, std::size_t depth);
  Id pure(const Instruction& instruction);
  Id effect(const Instruction& instruction) { return place(instruction, blocks_.size() - 1); }
  void nest(const Instruction& head, const std::function<void(Id)>& body);

  Program program_;
  std::vector<std::size_t> depths_;  ///< Of each instruction's block.
  std::vector<Block> blocks_;        ///< Those that are open, outermost first.
};

}  // namespace phalanx::kernel::ir
