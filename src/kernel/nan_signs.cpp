#include "kernel/nan_signs.hpp"

namespace phalanx::kernel {
namespace {

/// Whether the sign of a NaN that it gives is the hardware's choice, whatever the operands have.
bool makes_own_nan(const ir::Instruction& in) {
  using core::Op;
  return in.code == ir::Code::Apply && (in.op == Op::Add || in.op == Op::Subtract || in.op == Op::Multiply ||
                                        in.op == Op::Divide || in.op == Op::Sqrt || in.op == Op::Exp);
}

}  // namespace

NanSigns::NanSigns(const ir::Program& program) : program_(program), shown_(program.instructions.size()) {
  for (const ir::Instruction& in : program.instructions) {
    for (const ir::Id arg : in.args) {
      if (arg != ir::kNone && !makes_own_nan(in)) shown_[static_cast<std::size_t>(arg)] = true;
    }
  }
}

bool NanSigns::is_free(ir::Id id) const {
  const ir::Instruction& in = program_[id];
  if (!in.casts()) return false;
  const ir::Instruction& from = program_[in.args[0]];
  if (core::is_half(from.dtype)) return !is_shown(id);
  return core::is_half(in.dtype) && makes_own_nan(from);
}

}  // namespace phalanx::kernel
