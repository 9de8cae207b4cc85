// The circular functions and their inverses.
#include "kernel/portable/coefficients.hpp"
#include "kernel/portable/division.hpp"
#include "kernel/portable/float_bits.hpp"
#include "kernel/portable/functions.hpp"
#include "kernel/portable/quadrants.hpp"

namespace phalanx::kernel::portable {
namespace {

Term odd_series(Term x, Term square, const Table& table) {
  return multiply_add(x * square, table(square), x);
}

/// These two take at most an eighth of a turn.
Term sine(Pair x) {
  const Term z = x.high * x.high;
  return x.high + pin(multiply_add(x.high * z, kSin(z), x.low));
}

Term cosine(Pair x) {
  const Term z = x.high * x.high;
  return 1 + pin(multiply_add(z, -0.5, multiply_add(z * z, kCos(z), -x.high * x.low)));
}

Term has_bit(Term quadrant, int bit) { return (quadrant & bit) != 0; }

Term sine(Term quadrant, Pair rest) {
  return negate_if(has_bit(quadrant, 2), where(has_bit(quadrant, 1), cosine(rest), sine(rest)));
}

Term if_finite(Term x, Term value) { return where(is_finite(x), value, kNaN); }

/// `quarters * pi / 2 - angle`.
Term short_of(int quarters, Term angle) {
  const std::span<const double> quarter = kHalfPi.like(angle);
  return (quarters * quarter[0]) - pin(pin(angle) - (quarters * quarter[1]));
}

/// Near 1 the series is slow, and acos(x) = 2 asin(sqrt((1 - x) / 2)) takes over.
struct Arc {
  Term is_cosine;
  Term angle;  ///< The arc sine or the arc cosine of `|x|`.
};

Arc arc(Term x) {
  const Term is_cosine = abs(x) > 0.5;
  const Term square = pin(where(is_cosine, multiply_add(abs(x), -0.5, 0.5), x * x));
  const Term angle = odd_series(where(is_cosine, square_root(square), abs(x)), square, kAsin);
  return {is_cosine, where(magnitude(x) > Format(x).power(0), kNaN, where(is_cosine, 2 * angle, angle))};
}

/// The angle of a slope from 0 to 1, or of its reciprocal.
Term slope_angle(Term slope, Term is_reciprocal) {
  slope = pin(slope);
  const Term angle = odd_series(slope, slope * slope, kAtan);
  return where(is_reciprocal, short_of(1, angle), angle);
}

}  // namespace

Term sin(Term x) {
  const auto [quadrant, rest] = reduce_angle(x);
  return odd_function(x, if_finite(x, sine(quadrant, rest)));
}

Term cos(Term x) {
  const auto [quadrant, rest] = reduce_angle(x);
  return if_finite(x, sine(quadrant + 1, rest));
}

Term tan(Term x) {
  const auto [quadrant, rest] = reduce_angle(x);
  const Term turned = has_bit(quadrant, 1);
  const Term s = pin(sine(rest));
  const Term c = pin(cosine(rest));
  return odd_function(x, if_finite(x, ratio(where(turned, -c, s), where(turned, s, c))));
}

Term asin(Term x) {
  const auto [is_cosine, angle] = arc(x);
  return odd_function(x, where(is_cosine, short_of(1, angle), angle));
}

Term acos(Term x) {
  const auto [is_cosine, angle] = arc(x);
  return where(is_cosine, where(is_negative(x), short_of(2, angle), angle), short_of(1, flip_sign(angle, x)));
}

Term atan(Term x) {
  const Term is_steep = abs(x) > 1;
  return odd_function(
      x, slope_angle(where(is_steep, ratio(Operand(1).like(x), min(abs(x), 0x1p60)), abs(x)), is_steep));
}

Term atan2(Term y, Term x) {
  const Term rise = magnitude(y);
  const Term run = magnitude(x);
  const Term quotient = divide(min(rise, run).as_float(), max(rise, run).as_float());
  const Term slope = where(is_zero(y), 0, where(rise == run, 1, quotient));
  const Term angle = slope_angle(slope, rise > run);
  return where(is_nan(x) | is_nan(y), kNaN, flip_sign(where(is_negative(x), short_of(2, angle), angle), y));
}

}  // namespace phalanx::kernel::portable
