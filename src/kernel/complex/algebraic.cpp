// Products, quotients and roots.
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

}  // namespace phalanx::kernel::complex
