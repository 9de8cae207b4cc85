#include "kernel/portable/portable.hpp"

#include "kernel/nan_signs.hpp"
#include "kernel/portable/rewrite.hpp"

namespace phalanx::kernel::portable {
namespace {

class Expander final : public Rewriter {
 public:
  Expander(const ir::Program& from, const Abilities& abilities)
      : Rewriter(from), arithmetic_(b, declare(), abilities.arithmetic), nan_signs_(from) {}

 private:
  ir::Id declare() {
    for (const ir::Buffer& buffer : old.buffers) b.add_buffer(buffer);
    keep_parameters();
    return b.add_parameter(DType::UInt32);
  }

  ir::Id other(ir::Id was, ir::Instruction now) override {
    if (nan_signs_.is_free(was)) now.number = static_cast<int>(Nans::Any);
    if (now.code != ir::Code::Apply || core::is_narrow(now.dtype) || core::is_narrow(b.dtype(now.args[0])))
      return b.append(now);
    return arithmetic_.apply(now.op, now.dtype, now.args[0], now.args[1], now.args[2]);
  }

  Arithmetic arithmetic_;
  NanSigns nan_signs_;
};

}  // namespace

ir::Program expand_operations(const ir::Program& program, const Abilities& abilities) {
  return Expander(program, abilities).run();
}

ir::Program make_portable(const ir::Program& program, const Abilities& abilities,
                          std::span<const int> parts) {
  return split_buffers(
      emulate_cooperation(use_words(expand_operations(program, abilities), abilities), abilities), abilities,
      parts);
}

}  // namespace phalanx::kernel::portable
