// The kernel IR: what one thread of a GPU does. It keeps to what every shading language can say: buffers with
// element indices and no pointers, structured control flow, and a group size and shared memory that are
// fixed.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "core/operations.hpp"

namespace phalanx::kernel::ir {

/// Names the result of an instruction: its position in `Program::instructions`.
using Id = int;
inline constexpr Id kNone = -1;

/// The most elements in one access to memory.
inline constexpr int kMaxWidth = 4;

/// Values of a narrow dtype (see core::widened) are only moved, chosen by Where, cast and reinterpreted. A
/// cast to or from one has its widened dtype on the other side. The builder sees to both. The codes before
/// Load have no side effects.
enum class Code : std::uint8_t {
  Constant,     ///< `bits`
  Parameter,    ///< The scalar argument `number`.
  ThreadIndex,  ///< In the group.
  GroupIndex,
  SubgroupSize,  ///< A power of two, fixed for a device. Each aligned run of so many threads is a subgroup.
  Apply,         ///< `op(args...)`, exactly as the table of operations defines it.
  Index,  ///< Add, Multiply, FloorDivide or Remainder that cannot overflow, and divides nothing negative.
  MultiplyAdd,  ///< `args[0] * args[1] + args[2]` of floats, which may be rounded once.
  Bitcast,      ///< The bits of `args[0]`, which has the same size. Neither dtype is bool.
  Load,         ///< `width` elements of buffer `number` from `args[0]`, which is a multiple of `width`.
  Element,      ///< Element `number` of the wide load `args[0]`.
  Store,        ///< `width` values, from `args[1]` on, to buffer `number` at `args[0]`, aligned likewise.
  Atomic,       ///< `atomic` with `args[1]` on buffer `number` at `args[0]`. Gives the old value.
  Variable,     ///< A new variable that holds `args[0]`.
  Get,          ///< The present value of the variable `args[0]`.
  Set,          ///< Puts `args[1]` into the variable `args[0]`.
  ShuffleXor,   ///< `args[0]` of the thread whose index differs by the bits `number`. The whole subgroup runs
                ///< it.
  Shuffle,      ///< Likewise of the lane `args[1]`, an int32 below the subgroup's size.
  Barrier,      ///< The whole group runs it. Orders the group's accesses to memory.
  If,           ///< Runs up to the matching End if `args[0]`.
  Loop,         ///< Likewise for each value from `args[0]`, below `args[1]`, by `args[2]`. Gives that value.
  Repeat,       ///< Likewise until a Break.
  Break,        ///< Leaves the innermost Loop or Repeat.
  End,
};

/// Add takes every dtype but bool, and its result may be used only if the others take that dtype too, or it
/// is float32. The others take int32 and uint32. None orders other accesses.
enum class Atomic : std::uint8_t {
  Add,
  Min,
  Max,
  And,
  Or,
  Xor,
  Exchange,
  CompareExchange,  ///< Stores `args[1]` if the element equals `args[2]`. It never fails spuriously.
};

struct Instruction {
  Code code = Code::End;
  DType dtype = DType::Bool;
  core::Op op = core::Op::Cast;
  Atomic atomic = Atomic::Add;
  int number = 0;
  int width = 1;
  core::Bits bits = 0;
  std::array<Id, kMaxWidth + 1> args{kNone, kNone, kNone, kNone, kNone};

  [[nodiscard]] bool casts() const { return code == Code::Apply && op == core::Op::Cast; }
  [[nodiscard]] bool opens_block() const {
    return code == Code::If || code == Code::Loop || code == Code::Repeat;
  }

  friend auto operator<=>(const Instruction&, const Instruction&) = default;
};

struct Buffer {
  DType dtype;
  bool written = false;
  int shared_size =
      0;  ///< If not 0, this many elements of the group's own memory, which the launch does not pass.
  /// If not -1, this parameter and the next are the first position and the count of the elements that may be
  /// used.
  int bounds = -1;
};

struct Program {
  std::string name;
  int group_size = 1;
  std::vector<Buffer> buffers;  ///< Those that the launch passes come first. They never overlap.
  std::vector<DType> parameters;
  std::vector<Instruction> instructions;
  std::vector<Id> order;  ///< The instructions as they run. A result is visible to the End of its block.

  [[nodiscard]] const Instruction& operator[](Id id) const {
    return instructions[static_cast<std::size_t>(id)];
  }
};

}  // namespace phalanx::kernel::ir
