#include "kernel/portable/arithmetic.hpp"

#include <cmath>
#include <stdexcept>
#include <string>

#include "kernel/portable/division.hpp"
#include "kernel/portable/float_bits.hpp"
#include "kernel/portable/functions.hpp"
#include "kernel/portable/integers.hpp"

namespace phalanx::kernel::portable {
namespace {

using core::Op;

/// NaN if either is, and otherwise not negative. Testing this is cheaper than testing both.
Term total_size(Term a, Term b) { return abs(a) + abs(b); }

Term are_ordered(Term a, Term b) {
  return total_size(a, b).as_unsigned() <= (hidden_zero(a) ^ Format(a).infinity());
}

Term copy_sign(Term a, Term b) { return (magnitude(a) | sign_bit(b)).as_float(); }

Term next_after(Term a, Term b) {
  const Term bits = a.as_unsigned();
  const Term outward = (sign_bit(a) == sign_bit(b)) & (magnitude(a) < magnitude(b));
  const Term next = where(is_zero(a), sign_bit(b) | 1, where(outward, bits + 1, bits - 1));
  const Term arrived = (bits == b.as_unsigned()) | (is_zero(a) & is_zero(b));
  return where(is_nan(a), a, where(arrived | is_nan(b), b, next.as_float()));
}

/// With an infinite operand, the floor of the quotient is the quotient.
Term floor_quotient(Term a, Term b) {
  const Term size = where(is_infinite(a), kInfinity, Operand(0).like(a));
  const Term limit = where(is_finite(a) | is_finite(b), flip_sign(flip_sign(size, a), b), kNaN);
  return where((is_infinite(a) | is_infinite(b)) & !(is_nan(a) | is_nan(b)), limit, floor_divide(a, b));
}

/// To nearest even.
Term round_by_floor(Term a) {
  const Term below = pin(primitive(Op::Floor, abs(a)));
  const Term rest = pin(abs(a) - below);
  const Term is_odd = pin(primitive(Op::Floor, below * 0.5)) * 2 < below;
  const Term size = where((rest > 0.5) | ((rest == 0.5) & is_odd), below + 1, below);
  return where(is_finite(a), size, a);
}

/// In float64, Mesa 22 can round ties toward zero, and lose the sign of a zero.
Term to_whole(Op op, Term a) {
  if (a.width() == 32) return primitive(op, a);
  return copy_sign(op == Op::Round ? round_by_floor(a) : primitive(op, a), a);
}

// An operation must give the same bits whatever it is fused with. So its operands are pinned, unless it
// starts by clamping them or taking their bits.
Term on_floats(Op op, Term a, Term b) {
  switch (op) {
    case Op::Abs: return magnitude(a).as_float();
    case Op::Negative: return (a.as_unsigned() ^ (hidden_zero(a) ^ Format(a).sign())).as_float();
    case Op::Sign: return where(is_nan(a), a, where(is_zero(a), 0, flip_sign(Operand(1).like(a), a)));
    case Op::IsNan: return is_nan(a);
    case Op::IsInf: return is_infinite(a);
    case Op::IsFinite: return is_finite(a);
    case Op::SignBit: return is_negative(pin(a));
    case Op::CopySign: return copy_sign(a, pin(b));
    case Op::NextAfter: return next_after(a, b);
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
    case Op::Trunc: return to_whole(op, pin(a));
    case Op::Maximum:
    case Op::Minimum: return where(are_ordered(a, b), primitive(op, a, b), total_size(a, b));
    case Op::NotEqual: return !on_floats(Op::Equal, a, b);
    case Op::Equal:
    case Op::Less:
    case Op::LessEqual:
    case Op::Greater:
    case Op::GreaterEqual: return primitive(op, pin(a), pin(b)) & are_ordered(a, b);
    case Op::Add:
    case Op::Multiply: return primitive(op, pin(a), pin(b));
    case Op::Subtract: return pin(a) - (a.target->options.keeps_multiply_adds ? pin(b) : pin_apart(b));
    case Op::Divide:
      return a.target->options.flushing_division && a.width() == 32 ? divide_flushing(a, b) : divide(a, b);
    case Op::FloorDivide: return floor_quotient(pin(a), b);
    case Op::Remainder: return remainder(a, b);
    case Op::Sqrt: return square_root(pin(a));
    case Op::Exp: return exp(a);
    case Op::Expm1: return expm1(a);
    case Op::Sinh: return sinh(a);
    case Op::Cosh: return cosh(a);
    case Op::Tanh: return tanh(a);
    case Op::Asinh: return asinh(a);
    case Op::Acosh: return acosh(a);
    case Op::Atanh: return atanh(a);
    case Op::Hypot: return hypot(a, b);
    case Op::Erf: return erf(pin(a));
    case Op::Log: return log(a);
    case Op::Log1p: return log1p(a);
    case Op::Log2: return log2(a);
    case Op::Log10: return log10(a);
    case Op::Sin: return sin(a);
    case Op::Cos: return cos(a);
    case Op::Tan: return tan(a);
    case Op::Asin: return asin(pin(a));
    case Op::Acos: return acos(pin(a));
    case Op::Atan: return atan(a);
    case Op::Pow: return pow(a, pin(b));
    case Op::Atan2: return atan2(a, b);
    default: throw std::logic_error(std::string(core::info(op).name) + " does not take floats");
  }
}

/// NaN gives 0.
Term saturate(Term x, DType to) {
  const bool is_signed = !core::is_unsigned(to);
  const int bits = (8 * static_cast<int>(itemsize(to))) - (is_signed ? 1 : 0);
  const double limit = std::ldexp(1, bits);
  const Term whole = max(x, is_signed ? -limit : 0).cast(to);
  return where(is_nan(x), 0, where(x >= limit, ~std::uint64_t{0} >> (64 - bits), whole));
}

Term convert(Term a, DType to) {
  const DType from = a.dtype();
  if (from == to) return a;
  if (to == DType::Bool) return core::is_floating(from) ? !is_zero(a) : a != 0;
  if (core::is_integer(from) && core::is_integer(to)) return wrap(a, to);
  if (!core::is_floating(from)) return a.cast(to);
  return core::is_integer(to) ? saturate(pin(a), to) : pin(a).cast(to);
}

}  // namespace

ir::Id Arithmetic::apply(Op op, DType result, ir::Id a, ir::Id b, ir::Id c) {
  if (op == Op::Where) return target_.builder.apply(op, a, b, c);
  const Term x{&target_, a};
  const Term y{&target_, b};
  if (op == Op::Cast) return convert(x, result).id;
  if (x.dtype() == DType::Bool) return on_bools(op, x, y).id;
  return (core::is_floating(x.dtype()) ? on_floats(op, x, y) : on_integers(op, x, y)).id;
}

ir::Id Arithmetic::from_half(DType half, ir::Id bits, Nans nans) {
  return half_to_float(half, {&target_, bits}, nans).id;
}

ir::Id Arithmetic::to_half(DType half, ir::Id value, Nans nans) {
  return float_to_half(half, {&target_, value}, nans).id;
}

}  // namespace phalanx::kernel::portable
