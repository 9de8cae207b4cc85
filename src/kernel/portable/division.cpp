#include "kernel/portable/division.hpp"

#include <bit>
#include <cmath>

#include "kernel/portable/float_bits.hpp"
#include "kernel/portable/pair.hpp"

namespace phalanx::kernel::portable {
namespace {

using core::Op;

bool is_exact(Term x) { return x.target->options.exact_division; }

bool was_float16(Term x) {
  const ir::Program& program = x.target->builder.so_far();
  return program[x.id].casts() && program[program[x.id].args[0]].dtype == DType::Float16;
}

Term with_sign_of_quotient(Term size, Term a, Term b) {
  return flip_sign(size, a.as_unsigned() ^ b.as_unsigned());
}

/// Improves `q` as an estimate of `a / b`.
Term correct(Term q, Term a, Term b, Term reciprocal) {
  q = pin(q);
  return multiply_add(residual(a, b, q), reciprocal, q);
}

// By Markstein's theorem, a correctly rounded reciprocal turns a quotient that is within 1 ULP into the
// correctly rounded one. The proof has room for a reciprocal that is a hair worse, except for divisors just
// below a power of two. Their reciprocals lie just above a tie and Newton's step falls short, hence the
// nudge.
Term divide_in_range(Term a, Term b) {
  const Term rough = pin(1 / b);
  const double nudge = std::ldexp(1, 4 - (2 * Format(a).fraction));
  const Term reciprocal =
      pin(multiply_add(pin(residual(Operand(1).like(b), b, rough)) + nudge, rough, rough));
  return correct(correct(a * reciprocal, a, b, reciprocal), a, b, reciprocal);
}

/// Rounds `x * 2^exponent` by its bits. The true value is a hair to the side of `x` that `excess` gives.
Term compose(Term x, Term exponent, Term excess) {
  const Format format(x);
  const Scaled parts = decompose_to_integer(x);
  const Term guarded = parts.significand << 2;
  const Term sticky = where(excess == 0, guarded, where(excess > 0, guarded + 1, guarded - 1));
  const Term steps = parts.exponent + exponent + (format.bias + format.fraction - 1);
  const Term lost = clamp(-steps, 0, format.fraction + 2).as_unsigned();
  const Term field = clamp(steps, 0, 2 * format.bias).as_unsigned() << format.fraction;
  return min(field + shift_to_nearest(sticky, lost + 2), format.infinity()).as_float();
}

Term divide_any_sizes(Term a, Term b) {
  const auto [x, x_exponent] = decompose(a);
  const auto [y, y_exponent] = decompose(b);
  const Term q = pin(divide_in_range(x, y));
  const Term ordinary = compose(q, x_exponent - y_exponent, residual(x, y, q));
  const Term undefined = is_nan(a) | is_nan(b) | (magnitude(a) == magnitude(b));
  const Term special =
      where(undefined, kNaN, where(magnitude(a) > magnitude(b), kInfinity, Operand(0).like(a)));
  return where(is_ordinary(a) & is_ordinary(b), ordinary, special);
}

/// C's `fmod` of the sizes. With integer significands that is `x * 2^distance mod y`, and the power is found
/// by squaring, so that no loop is needed.
Term size_remainder(Term a, Term b) {
  const Format format(a);
  const Scaled x = decompose_to_integer(a);
  const Scaled y = decompose_to_integer(b);
  const Term modulus = max(y.significand, 1);
  const Term reciprocal = 1 / modulus.cast(a.dtype());
  // Congruent to `u * v`, and below 32 times the modulus: floats get the quotient right to within 16.
  const auto product = [&](Term u, Term v) {
    const Term quotient = (u.cast(a.dtype()) * v.cast(a.dtype()) * reciprocal).cast(u.dtype());
    return (u * v) - ((quotient - 16) * modulus);
  };
  const Term distance = max(x.exponent - y.exponent, 0).as_unsigned();
  const int squarings = std::bit_width(static_cast<unsigned>(2 * format.bias / a.width()));
  Term power = (1 << (distance >> squarings)) % modulus;
  for (int bit = squarings - 1; bit >= 0; --bit)
    power = (product(power, power) << ((distance >> bit) & 1)) % modulus;
  const Term rest = (product(x.significand % modulus, power) % modulus).cast(a.dtype());
  const Term size = pin(rest * std::ldexp(1, -format.fraction)) * power_of_two(y.exponent + format.fraction);
  const Term defined = is_finite(a) & is_within(magnitude(b), 1, format.infinity() + 1);
  return pin(where(defined, where(magnitude(a) < magnitude(b), magnitude(a).as_float(), size), kNaN));
}

/// Whether rounding `a / b` down differs from rounding it towards zero.
Term rounds_away(Term a, Term b, Term rest) { return (is_negative(a) ^ is_negative(b)) & (!is_zero(rest)); }

}  // namespace

Term divide(Term a, Term b) {
  if (is_exact(a)) return pin(a) / pin_apart(b);
  const Format format(a);
  const Term x = abs(pin(a));
  const Term y = abs(pin(b));
  // NaN may take either way.
  const auto is_moderate = [](Term size, int least, int most) {
    return (size >= std::ldexp(1, least)) & (size < std::ldexp(1, most));
  };
  // Within these limits the quotient is normal, and so is any residual that could affect it. If it is
  // rounded before it is added, the correction must be normal too.
  const int divisor_limit = (2 * format.fraction) - 2;
  const int dividend_limit = format.bias - divisor_limit - 3;
  const int least_dividend = -dividend_limit + (a.target->options.fuses ? 0 : format.fraction + 1);
  const Term usual = (is_moderate(x, least_dividend, dividend_limit) | is_zero(a)) &
                     is_moderate(y, -divisor_limit, divisor_limit);
  const Term quick = divide_in_range(x, y);
  const auto slow = [](std::span<const Term> in) { return std::vector{divide_any_sizes(in[0], in[1])}; };
  return with_sign_of_quotient(rarely(!usual, {quick}, {a, b}, slow)[0], a, b);
}

// With no branch, a driver keeps a thread's loads ahead of its arithmetic, and interleaves the quotients.
Term divide_flushing(Term a, Term b) {
  const auto moderately = [](Term x, Term y) {
    const Term quotient = divide_in_range(x, y);
    // As is_ordinary, but where a GPU has room: a product drops the sign.
    const Term twice = quotient.as_unsigned() * (hidden_zero(x) ^ 2);
    const Term ordinary = is_within(twice, 1, Format(x).infinity() << 1);
    return where(ordinary, quotient, x * pin(1 / y));
  };
  if (was_float16(a) && was_float16(b)) return moderately(pin(a), pin(b));
  // A power of two for each quarter of the exponents brings a normal float to within 2^34 of 1. With one
  // of its constants in a register, this is one instruction.
  const auto factor = [](Term x) {
    return (~x.as_signed() & 0x60000000) | (hidden_zero(x) ^ 0x10000000).as_signed();
  };
  const auto scaled = [&](Term x) { return pin(pin(x) * factor(pin(x)).as_float()); };
  const Term root = (((factor(pin(b)) - factor(pin(a))) >> 1) + Format(a).power(0)).as_float();
  return pin(moderately(scaled(a), scaled(b)) * root) * root;
}

Term square_root(Term x) {
  if (is_exact(x)) return primitive(Op::Sqrt, x);
  const Format format(x);
  // Residuals must not underflow.
  const int lift = 2 * format.fraction;
  const Term small = magnitude(x) < format.power(-format.bias / 2);
  const Term lifted = pin(where(small, x * std::ldexp(1, 2 * lift), x));
  const Term rough = pin(primitive(Op::Sqrt, lifted));
  const Term root = pin(multiply_add(residual(lifted, rough, rough), 0.5 / rough, rough));
  // Tuckerman's test: the rounded root has `root * below < x <= root * above`.
  const Term below = (root.as_unsigned() - 1).as_float();
  const Term above = (root.as_unsigned() + 1).as_float();
  const Term rounded =
      where(residual(lifted, root, below) <= 0, below, where(residual(lifted, root, above) > 0, above, root));
  return where(is_ordinary(rough), where(small, rounded * std::ldexp(1, -lift), rounded), rough);
}

Term ratio(Term a, Term b) {
  if (is_exact(a)) return a / b;
  const Term reciprocal = pin(1 / b);
  return correct(a * reciprocal, a, b, reciprocal);
}

Term floor_divide(Term a, Term b) {
  const Term rest = size_remainder(a, b);
  const Term exact = pin(divide(where(is_zero(b), a, a - flip_sign(rest, a)), b));
  const Term quotient = pin(where(rounds_away(a, b, rest), exact - 1, exact));
  const Term whole = pin(primitive(Op::Floor, quotient));
  const Term nearest = where(pin(quotient - whole) > 0.5, whole + 1, whole);
  return with_sign_of_quotient(magnitude(nearest).as_float(), a, b);
}

Term remainder(Term a, Term b) {
  const Term rest = size_remainder(a, b);
  return flip_sign(where(rounds_away(a, b, rest), magnitude(b).as_float() - rest, rest), b);
}

}  // namespace phalanx::kernel::portable
