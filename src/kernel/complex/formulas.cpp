#include "kernel/complex/formulas.hpp"

#include <numbers>

#include "kernel/complex/functions.hpp"

namespace phalanx::kernel::complex {
namespace {

using core::Op;
using Function = Complex (*)(Complex);
/// One with a single operand ignores the second.
using Formula = Complex (*)(Complex, Complex);

template <Function kFunction>
Complex plain(Complex z, Complex /*unused*/) {
  return kFunction(z);
}

/// `-i f(i z)`, for an odd `f` that commutes with conjugation. It turns a hyperbolic function into a circular
/// one, and back.
template <Function kFunction>
Complex turned(Complex z, Complex /*unused*/) {
  const Complex value = kFunction({z.im, z.re});
  return {value.im, value.re};
}

Complex cosine(Complex z) { return cosh(Complex{-z.im, z.re}); }

Complex log_over(Complex z, double log_of_base) {
  const Complex value = log(z);
  return {value.re / log_of_base, value.im / log_of_base};
}

Complex log2(Complex z) { return log_over(z, std::numbers::ln2); }
Complex log10(Complex z) { return log_over(z, std::numbers::ln10); }

Formula formula_of(Op op) {
  switch (op) {
    case Op::Multiply: return multiply;
    case Op::Divide: return divide;
    case Op::Pow: return pow;
    case Op::Sign: return plain<sign>;
    case Op::Sqrt: return plain<sqrt>;
    case Op::Exp: return plain<exp>;
    case Op::Expm1: return plain<expm1>;
    case Op::Log: return plain<log>;
    case Op::Log1p: return plain<log1p>;
    case Op::Log2: return plain<log2>;
    case Op::Log10: return plain<log10>;
    case Op::Sin: return turned<sinh>;
    case Op::Cos: return plain<cosine>;
    case Op::Tan: return turned<tanh>;
    case Op::Asin: return plain<asin>;
    case Op::Acos: return plain<acos>;
    case Op::Atan: return turned<atanh>;
    case Op::Sinh: return plain<sinh>;
    case Op::Cosh: return plain<cosh>;
    case Op::Tanh: return plain<tanh>;
    case Op::Asinh: return turned<asin>;
    case Op::Acosh: return plain<acosh>;
    case Op::Atanh: return plain<atanh>;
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
