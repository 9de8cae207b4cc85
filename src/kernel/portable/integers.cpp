#include "kernel/portable/integers.hpp"

#include <bit>
#include <utility>

namespace phalanx::kernel::portable {
namespace {

using core::Op;

bool is_signed(Term a) { return !core::is_unsigned(a.dtype()); }
Term absolute(Term a) { return is_signed(a) ? where(a < 0, -a, a) : a; }

/// FloorDivide or Remainder. Both give 0 for a divisor of 0.
Term divide_integers(Op op, Term a, Term b) {
  const Term dividend = absolute(a).as_unsigned();
  const Term divisor = max(absolute(b).as_unsigned(), 1);
  const Term whole = dividend / divisor;
  const Term rest = dividend - (whole * divisor);
  if (!is_signed(a)) return op == Op::Remainder ? rest : where(b == 0, 0, whole);
  const Term opposite = (a ^ b) < 0;
  if (op == Op::FloorDivide)
    return where(b == 0, 0, where(opposite, where(rest == 0, -whole, ~whole), whole).as_signed());
  const Term size = where(opposite & (rest != 0), divisor - rest, rest).as_signed();
  return where(b < 0, -size, size);
}

/// Modulo 2^64. Each of Newton's steps doubles the bits that are right.
std::uint64_t inverse(std::uint64_t odd) {
  std::uint64_t result = odd;
  for (int right = 3; right < 64; right *= 2) result *= 2 - (odd * result);
  return result;
}

/// `(1 + t)^n` by the binomial series, which ends early since `t` is a multiple of 2^8.
Term binomial_power(Term t, Term n) {
  Term sum = Operand(1).like(t);
  for (auto k = static_cast<unsigned>((t.width() / 8) - 1); k > 0; --k) {
    const int twos = std::countr_zero(k);
    sum = 1 + (sum * (n - (k - 1)) * (t >> twos) * inverse(k >> twos));
  }
  return sum;
}

// Six squarings leave 0 of an even base, and 1 modulo 2^8 of an odd one, so no loop is needed.
Term power(Term base, Term exponent) {
  constexpr int kSquarings = 6;
  const Term bits = exponent.as_unsigned();
  const Term high = bits >> kSquarings;
  Term square = base.as_unsigned();
  Term result = Operand(1).like(square);
  for (int bit = 0; bit < kSquarings; ++bit) {
    result = where((bits & (1 << bit)) != 0, result * square, result);
    square = square * square;
  }
  result = where((square == 0) & (high != 0), 0, result * binomial_power(square - 1, high));
  if (!is_signed(base)) return result;
  return where((exponent < 0) & (absolute(base) != 1), 0, result.as_signed());
}

/// Whether it is a constant below `limit`, or is masked with one.
bool is_surely_below(Term x, int limit) {
  const ir::Program& program = x.target->builder.so_far();
  const ir::Instruction& in = program[x.id];
  const ir::Instruction& bound = in.code == ir::Code::Apply && in.op == Op::BitAnd ? program[in.args[1]] : in;
  return bound.code == ir::Code::Constant && std::cmp_less(bound.bits, limit);
}

Term shift(Op op, Term a, Term count) {
  if (is_surely_below(count, a.width())) return primitive(op, a, count);
  const int last = a.width() - 1;
  const Term shifted = primitive(op, a, min(count.as_unsigned(), last).bitcast(a.dtype()));
  if (op == Op::ShiftRight && is_signed(a)) return shifted;
  return where(count.as_unsigned() > last, 0, shifted);
}

}  // namespace

Term on_bools(Op op, Term a, Term b) {
  switch (op) {
    case Op::Abs: return a;
    case Op::Not:
    case Op::Invert: return !a;
    case Op::Add:
    case Op::Or:
    case Op::BitOr:
    case Op::Maximum: return a | b;
    case Op::Multiply:
    case Op::And:
    case Op::BitAnd:
    case Op::Minimum: return a & b;
    case Op::Xor:
    case Op::BitXor: return a ^ b;
    case Op::Less: return b & (!a);
    case Op::LessEqual: return b | (!a);
    case Op::Greater: return a & (!b);
    case Op::GreaterEqual: return a | (!b);
    default: return primitive(op, a, b);
  }
}

Term on_integers(Op op, Term a, Term b) {
  switch (op) {
    case Op::Abs: return absolute(a);
    case Op::Negative: return -a;
    case Op::Invert: return ~a;
    case Op::Sign: return is_signed(a) ? clamp(a, -1, 1) : min(a, 1);
    case Op::FloorDivide:
    case Op::Remainder: return divide_integers(op, a, b);
    case Op::Pow: return power(a, b);
    case Op::ShiftLeft:
    case Op::ShiftRight: return shift(op, a, b);
    default: return primitive(op, a, b);
  }
}

Term wrap(Term a, DType to) {
  if (itemsize(to) < itemsize(a.dtype())) a = (a.as_unsigned() & 0xffffffffU).cast(DType::UInt32);
  if (itemsize(to) > itemsize(a.dtype())) a = a.cast(is_signed(a) ? DType::Int64 : DType::UInt64);
  return a.bitcast(to);
}

}  // namespace phalanx::kernel::portable
