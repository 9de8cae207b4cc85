// Logarithms and powers. With a significand m near 1 and s = (m - 1) / (m + 1), log(m) is a series in s.
#include <cmath>
#include <numbers>

#include "kernel/portable/coefficients.hpp"
#include "kernel/portable/float_bits.hpp"
#include "kernel/portable/functions.hpp"

namespace phalanx::kernel::portable {
namespace {

using core::Op;

/// `exponent * log(2)`, and a significand from the root of 1/2 to the root of 2.
struct Factored {
  Pair whole;
  Term significand;
};

Factored factor_out_twos(Term x) {
  const auto [significand, exponent] = decompose(x, std::numbers::sqrt2 / 2);
  const Term steps = exponent.cast(x.dtype());
  const Pair unit = pair_like(x, kLogOf2);
  return {{pin(steps * unit.high), steps * unit.low}, significand};
}

/// Of an ordinary `|x|`.
Pair quick_log(Term x) {
  const auto [whole, m] = factor_out_twos(x);
  const Term f = pin(m - 1);
  // Since 2 s = f - s f, the error of this division reaches only a small term.
  const Term s = f / (m + 1);
  const Term z = s * s;
  return {whole.high, f + pin(multiply_add(s, multiply_add(z, kLog(z), -f), whole.low))};
}

/// Likewise, with about 10 more bits than a float has.
Pair precise_log(Term x) {
  const auto [whole, m] = factor_out_twos(x);
  const Term f = pin(m - 1);
  const Pair divisor = exact_sum(Operand(2).like(x), f);
  const Term reciprocal = pin(1 / divisor.high);
  const Term rough = pin(f * reciprocal);
  const Pair back = rough * divisor;
  const Pair s = exact_sum(rough, (pin(f - back.high) - back.low) * reciprocal);
  const Pair z = s * s;
  const Pair third = pair_like(x, kTwoThirds);
  const Pair series = exact_sum(third.high, multiply_add(z.high, kPreciseLog(z.high), third.low));
  return whole + (s * (Operand(2).like(x) + (z * series)));
}

/// `value` if `x` is ordinary and positive, and otherwise what every logarithm gives.
Term within_domain(Term x, Term value) {
  const Term special = where(is_zero(x), -kInfinity, where(is_negative(x), kNaN, x));
  return where(is_within(x.as_unsigned(), 1, Format(x).infinity()), value, special);
}

/// The extra bits make it exact at the powers of the base.
Term log_times(Term x, const Table& factor) {
  return within_domain(x, (precise_log(x) * pair_like(x, factor)).rounded());
}

Term is_integer(Term x) { return primitive(Op::Trunc, x).as_unsigned() == x.as_unsigned(); }

}  // namespace

Term log(Term x) { return within_domain(x, quick_log(x).rounded()); }
Term log2(Term x) { return log_times(x, kLog2OfE); }
Term log10(Term x) { return log_times(x, kLog10OfE); }

Term log1p(Term x) {
  // For a large x the low part is inexact, but also too small to matter.
  const Pair sum = exact_sum(Operand(1).like(x), x);
  const Pair rough = quick_log(sum.high);
  const Term correction = sum.low / min(sum.high, 0x1p60);
  return unit_slope(x, within_domain(sum.high, Pair{rough.high, rough.low + correction}.rounded()));
}

Term pow(Term x, Term y) {
  const Format format(x);
  // From here on, every base but 1 overflows or underflows.
  const double most = std::ldexp(1, format.fraction + 12);
  const Term ordinary = exp(clamp(y, -most, most) * precise_log(x));
  const Term extreme = where(is_zero(x) ^ is_negative(y), Operand(0).like(x), kInfinity);
  const Term is_odd = is_integer(y) & (magnitude(y) >= format.power(0)) & (!is_integer(pin(y * 0.5)));
  const Term value = negate_if(is_odd & is_negative(x), where(is_ordinary(x), ordinary, extreme));
  const Term undefined = is_nan(x) | is_nan(y) | (is_negative(x) & is_ordinary(x) & (!is_integer(y)));
  return where(is_zero(y) | (x.as_unsigned() == format.power(0)), 1, where(undefined, kNaN, value));
}

}  // namespace phalanx::kernel::portable
