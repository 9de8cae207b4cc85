// The exponential, and the functions that are made of it.
#include <cmath>
#include <numbers>

#include "kernel/portable/coefficients.hpp"
#include "kernel/portable/division.hpp"
#include "kernel/portable/float_bits.hpp"
#include "kernel/portable/functions.hpp"

namespace phalanx::kernel::portable {
namespace {

/// Beyond these, exp(x) / 2 overflows, exp(x) rounds to 0, and 1 + exp(-x) rounds to 1.
double overflow_limit(Term x) { return (Format(x).bias + 3) * std::numbers::ln2; }
double underflow_limit(Term x) { return -(Format(x).bias + Format(x).fraction + 2) * std::numbers::ln2; }
double precision_limit(Term x) { return (Format(x).fraction + 4) * std::numbers::ln2; }

/// `x = exponent * log(2) + rest`, but for `steps` times the low piece of that logarithm.
struct Reduced {
  Term steps;
  Term exponent;
  Term rest;

  [[nodiscard]] Term whole_rest() const { return multiply_add(steps, -kLogOf2.like(rest)[1], rest); }
};

/// The exponent is the one that suits `guide`, which must be finite and far from huge.
Reduced reduce(Term x, Term guide) {
  // Adding this rounds to an integer and leaves it in the last bits, where converting is slow.
  const Term shift = Operand(std::ldexp(1.5, Format(x).fraction)).like(x);
  const Term shifted = pin(multiply_add(guide, std::numbers::log2e, shift));
  const Term steps = pin(shifted - shift);
  return {steps, shifted.as_signed() - shift.as_signed(), pin(multiply_add(steps, -kLogOf2.like(x)[0], x))};
}

bool has_close_exp(Term x) { return x.target->options.close_exp && x.width() == 32; }

/// The driver's function errs more the larger its operand is. Here it gets a large one only if the result is
/// not normal.
Term exp_by_driver(Term x) {
  const int bias = Format(x).bias;
  const Reduced parts = reduce(x, clamp(x, (1 - bias) * std::numbers::ln2, bias * std::numbers::ln2));
  return primitive(core::Op::Exp, parts.whole_rest()) * power_of_two(parts.exponent);
}

/// `2^exponent * (1 + excess)`.
struct Exponential {
  explicit Exponential(Term x) : Exponential(reduce(x, x)) {}

  [[nodiscard]] Term times_power(int power) const {
    return scale(1 + pin(excess), power == 0 ? exponent : exponent + power);
  }

  /// The exponent must be that of a normal float.
  [[nodiscard]] Term minus_one() const {
    const Term power = power_of_two(exponent);
    return multiply_add(power, excess, pin(power - 1));
  }

  Term exponent;
  Term excess;

 private:
  explicit Exponential(const Reduced& x) : exponent(x.exponent), excess(near_zero(x.whole_rest())) {}

  static Term near_zero(Term r) { return multiply_add(r * r, kExp(r), r); }
};

Term keep_nan(Term x, Term value) { return where(is_nan(x), kNaN, value); }

}  // namespace

Term exp(Term x) {
  if (has_close_exp(x)) return exp_by_driver(pin(x));
  return keep_nan(x, Exponential(clamp(x, underflow_limit(x), overflow_limit(x))).times_power(0));
}

Term exp(Pair x) {
  const Term high = clamp(x.high, underflow_limit(x.high), overflow_limit(x.high));
  const auto [steps, exponent, rest] = reduce(high, high);
  // The low part can be large only if the high part was clamped.
  const Term low = clamp(x.low, -0x1p-10, 0x1p-10);
  const Pair r = exact_sum(rest, multiply_add(steps, -kLogOf2.like(low)[1], low));
  const Pair head = exact_sum(Operand(1).like(low), r.high);
  const Term tail = multiply_add(r.high * r.high, kExp(r.high), multiply_add(r.low, head.high, head.low));
  return scale(Pair{head.high, tail}.rounded(), exponent);
}

Term expm1(Term x) {
  const Exponential e(clamp(x, -precision_limit(x), overflow_limit(x)));
  return unit_slope(x, where(x < precision_limit(x), e.minus_one(), e.times_power(0)));
}

Term sinh(Term x) {
  const Exponential e(min(abs(x), overflow_limit(x)));
  const Term t = pin(e.minus_one());
  const Term small = 0.5 * (t + ratio(t, pin(t + 1)));
  return odd_function(x, where(abs(x) < precision_limit(x), small, e.times_power(-1)));
}

Term cosh(Term x) {
  const Term half = Exponential(min(abs(x), overflow_limit(x))).times_power(-1);
  return keep_nan(x, half + (0.25 / min(half, 0x1p60)));
}

Term tanh(Term x) {
  const Term t = pin(Exponential(min(2 * abs(x), precision_limit(x))).minus_one());
  return odd_function(x, ratio(t, pin(t + 2)));
}

Term erf(Term x) {
  // Beyond the range of the fit, erf rounds to 1.
  const Term t = pin(clamp(abs(x) - 1, 0, x.width() == 32 ? 3 : 5));
  const Term tail = kErfTail(t);
  const Term large =
      flip_sign(has_close_exp(x) ? 1 - primitive(core::Op::Exp, tail) : -Exponential(tail).minus_one(), x);
  return where(is_within(magnitude(x), Format(x).power(0), Format(x).infinity() + 1), large,
               where(is_ordinary(x), multiply_add(x, kErf(x * x), x), x));
}

}  // namespace phalanx::kernel::portable
