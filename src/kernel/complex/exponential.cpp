// The exponential and the hyperbolic functions. The real part sets a size, and the imaginary part an angle.
#include "kernel/complex/functions.hpp"

namespace phalanx::kernel::complex {
namespace {

/// The cosine and the sine of the angle. Where the real part is infinite, a lost angle leaves the size, so
/// the cosine is 1 there, and the sine is 0 if the result `settles`.
Complex turn(Complex z, Truth settles) {
  const Truth lost = is_infinite(z.re) & !is_finite(z.im);
  return {where(lost, 1, cos(z.im)), where(lost & settles, 0, sin(z.im))};
}

/// Its exponential is just short of overflow.
double near_overflow(Real x) { return x.by_width(80, 700); }

/// sinh(x) and cosh(x), each of which is yet to be multiplied by `rest`.
struct Hyperbolic {
  Real sinh;
  Real cosh;
  Real rest;  ///< 1, or if `is_large`, exp(|x| / 2).
  Truth is_large;
};

Hyperbolic hyperbolic(Real x, double large) {
  const Real size = abs(x);
  const Truth is_large = size > large;
  const Real less_one = expm1(where(is_large, 0.5 * size, size));
  const Real whole = less_one + 1;
  return {copysign(0.5 * (less_one + where(is_large, 0, less_one / whole)), x), 0.5 * (whole + (1 / whole)),
          where(is_large, whole, 1), is_large};
}

/// A real part of 0 then stays 0 in a product with the NaN that the angle gives.
Truth spins_in_place(Complex z) { return (z.re == 0) & !is_finite(z.im); }

}  // namespace

Complex exp(Complex z) {
  const Truth is_large = z.re > near_overflow(z.re);
  const Real size = exp(where(is_large, 0.5 * z.re, z.re));
  const Real rest = where(is_large, size, 1);
  const auto [cosine, sine] = turn(z, z.re < 0);
  return {size * cosine * rest, where(z.im == 0, z.im, size * sine * rest)};
}

Complex expm1(Complex z) {
  const Complex whole = exp(z);
  const Real half_sine = sin(0.5 * z.im);
  const Real versine = 2 * half_sine * half_sine;
  // Adding 0 turns -0 into the +0 that the standard lists.
  const Real near_zero = (expm1(z.re) * (1 - versine)) - versine + 0;
  return {where(abs(z.re) < 1, near_zero, whole.re - 1), whole.im};
}

Complex sinh(Complex z) {
  const Hyperbolic h = hyperbolic(z.re, near_overflow(z.re));
  const auto [cosine, sine] = turn(z, !h.is_large);
  return {where(spins_in_place(z), z.re, h.sinh * cosine * h.rest),
          where(z.im == 0, z.im, h.cosh * sine * h.rest)};
}

Complex cosh(Complex z) {
  const Hyperbolic h = hyperbolic(z.re, near_overflow(z.re));
  const auto [cosine, sine] = turn(z, !h.is_large);
  const Real zero = copysign(0, z.re) * copysign(0, z.im);
  return {h.cosh * cosine * h.rest, where(spins_in_place(z) | (z.im == 0), zero, h.sinh * sine * h.rest)};
}

Complex tanh(Complex z) {
  // Up to here the square of sinh fits a float32, and from here on the real part is 1 even in float64.
  const Hyperbolic h = hyperbolic(z.re, 40);
  const auto [cosine, sine] = turn(z, h.is_large);
  const Real growth = h.rest * h.rest;
  const Real divisor = where(h.is_large, 0.25 * growth, (h.sinh * h.sinh) + (cosine * cosine));
  const Real re = where(h.is_large, copysign(1, z.re) + (0 * sine), h.sinh * h.cosh / divisor);
  return {where(spins_in_place(z), z.re, re),
          where(is_infinite(z.re) | (z.im == 0), copysign(0, z.im), sine * cosine / divisor / growth)};
}

}  // namespace phalanx::kernel::complex
