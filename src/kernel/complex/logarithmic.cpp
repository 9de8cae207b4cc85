// Logarithms, and the functions that are made of them.
#include <numbers>

#include "kernel/complex/functions.hpp"

namespace phalanx::kernel::complex {
namespace {

using std::numbers::pi;

Truth has_infinity(Complex z) { return is_infinite(z.re) | is_infinite(z.im); }

/// log |z|, without |z|, which may overflow, and near 1 has lost the digits that matter.
Real log_of_size(Complex z) {
  const Real x = abs(z.re);
  const Real y = abs(z.im);
  const Real larger = max(x, y);
  const Real ratio = where(larger == 0, 0, min(x, y) / larger);
  return where(has_infinity(z), kInfinity, log(larger) + (0.5 * log1p(ratio * ratio)));
}

/// asin(z) is `atan2(sine, cosine) + depth * i`, and acos(z) is `atan2(cosine, sine) - depth * i`.
struct Arc {
  Real sine;
  Real cosine;
  Real depth;
};

// Kahan's method: the products of the roots of 1 + z and 1 - z have no terms that cancel.
Arc arc(Complex z) {
  // So far out, a quarter of z has the same angle, and a depth that is less by log(4).
  const Truth is_huge = max(abs(z.re), abs(z.im)) > 0x1p60;
  const Real scale = where(is_huge, 0.25, 1);
  const Real sine = z.re * scale;
  const Real y = abs(z.im) * scale;
  const Complex p = sqrt(Complex{1 + sine, y});
  const Complex q = sqrt(Complex{1 - sine, y});
  const Real cosine = where(sine == 0, 1, (p.re * q.re) + (p.im * q.im));
  const Real depth =
      call(core::Op::Asinh, (p.re * q.im) + (p.im * q.re)) + where(is_huge, 2 * std::numbers::ln2, 0);
  const Truth is_far = has_infinity(z);
  return {sine, where(is_far, y, cosine), copysign(where(is_far, kInfinity, depth), z.im)};
}

}  // namespace

Complex log(Complex z) { return {log_of_size(z), atan2(z.im, z.re)}; }

Complex log1p(Complex z) {
  const Complex whole = log(Complex{1 + z.re, z.im});
  const Real near_zero = 0.5 * log1p((z.re * (2 + z.re)) + (z.im * z.im));
  return {where(max(abs(z.re), abs(z.im)) < 0.5, near_zero, whole.re), whole.im};
}

Complex pow(Complex base, Complex exponent) {
  const Complex value = exp(multiply(exponent, log(base)));
  // The logarithm of zero is infinite, and would make NaN of both.
  const Truth vanishes = (base.re == 0) & (base.im == 0) & (exponent.re > 0);
  return where((exponent.re == 0) & (exponent.im == 0), Complex{1, 0}, where(vanishes, Complex{0, 0}, value));
}

Complex asin(Complex z) {
  const auto [sine, cosine, depth] = arc(z);
  return {atan2(sine, cosine), depth};
}

Complex acos(Complex z) {
  const auto [sine, cosine, depth] = arc(z);
  return {atan2(cosine, sine), -depth};
}

Complex acosh(Complex z) {
  const auto [sine, cosine, depth] = arc(z);
  return {abs(depth), copysign(atan2(cosine, sine), z.im)};
}

Complex atanh(Complex z) {
  const Real x = abs(z.re);
  const Real near = hypot(1 - x, z.im);
  const Real far = hypot(1 + x, z.im);
  // This is far / near - 1, with no subtraction.
  const Real excess = 2 * (x / ((0.5 * far) + (0.5 * near))) / near;
  const Real angle = atan2(z.im, 0.5 * (((1 - x) * (1 + x)) - (z.im * z.im)));
  return {copysign(where(has_infinity(z) | (x == 0), 0, 0.5 * log1p(excess)), z.re),
          where(is_infinite(z.im), copysign(pi / 2, z.im), 0.5 * angle)};
}

}  // namespace phalanx::kernel::complex
