#include "kernel/complex/formulas.hpp"

#include "kernel/complex/functions.hpp"

namespace phalanx::kernel::complex {
namespace {

using core::Op;
using Formula = Complex (*)(Complex, Complex);

Formula formula_of(Op op) {
  switch (op) {
    case Op::Multiply: return multiply;
    case Op::Divide: return divide;
    default: return nullptr;
  }
}

}  // namespace

bool has_formula(Op op) { return formula_of(op) != nullptr; }

std::array<ValueId, 2> expand(Op op, DType dtype, std::span<const ValueId> operands, const Append& append) {
  Sheet sheet{append, dtype, {}};
  const auto number = [&](std::span<const ValueId, 2> parts) {
    return Complex{{&sheet, parts[0]}, {&sheet, parts[1]}};
  };
  const Complex result = formula_of(op)(number(operands.first<2>()), number(operands.last<2>()));
  return {result.re.id, result.im.id};
}

}  // namespace phalanx::kernel::complex
