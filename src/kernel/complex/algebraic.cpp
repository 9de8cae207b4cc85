// Products, quotients, signs and roots.
#include "kernel/complex/functions.hpp"

namespace phalanx::kernel::complex {

Complex multiply(Complex a, Complex b) {
  return {(a.re * b.re) - (a.im * b.im), (a.re * b.im) + (a.im * b.re)};
}

// Smith's method: dividing through by the larger part of `b` avoids its square.
Complex divide(Complex a, Complex b) {
  const Truth steep = abs(b.re) < abs(b.im);
  const Real larger = where(steep, b.im, b.re);
  const Real smaller = where(steep, b.re, b.im);
  const Real slope = where(larger == 0, smaller, smaller / larger);
  const Real divisor = larger + (smaller * slope);
  const Complex scaled{a.re * slope, a.im * slope};
  return {where(steep, scaled.re + a.im, a.re + scaled.im) / divisor,
          where(steep, scaled.im - a.re, a.im - scaled.re) / divisor};
}

Complex sign(Complex z) {
  const Real larger = max(abs(z.re), abs(z.im));
  const auto scaled = [&](Real part) { return where(is_infinite(part), copysign(1, part), part / larger); };
  const Complex near{scaled(z.re), scaled(z.im)};
  const Real size = sqrt((near.re * near.re) + (near.im * near.im));
  return where(larger == 0, Complex{0, 0}, Complex{near.re / size, near.im / size});
}

Complex sqrt(Complex z) {
  // Scaling keeps the sum below from overflowing, and subnormal parts from losing digits.
  const Truth is_large = max(abs(z.re), abs(z.im)) > 1;
  const Real scale = where(is_large, 0.25, 0x1p54);
  const Real x = abs(z.re) * scale;
  const Real larger = sqrt(0.5 * (x + hypot(x, z.im * scale))) * where(is_large, 2, 0x1p-27);
  const Real smaller = where(larger == 0, 0, abs(z.im) / (2 * larger));
  const Complex root = where(z.re < 0, Complex{smaller, larger}, Complex{larger, smaller});
  return where(is_infinite(z.im), Complex{kInfinity, z.im}, Complex{root.re, copysign(root.im, z.im)});
}

}  // namespace phalanx::kernel::complex
