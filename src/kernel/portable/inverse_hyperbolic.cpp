// The inverse hyperbolic functions, each as one logarithm, and the hypotenuse.
#include <numbers>

#include "kernel/portable/division.hpp"
#include "kernel/portable/float_bits.hpp"
#include "kernel/portable/functions.hpp"

namespace phalanx::kernel::portable {
namespace {

/// From here on, asinh and acosh are both log(2 x), and 1 + x is as good as x in it.
constexpr int kLargeExponent = 60;

Term is_large(Term x) { return magnitude(x) >= Format(x).power(kLargeExponent); }

/// `log(1 + excess)`, or `log(2 |x|)` for a large `x`.
Term log_of(Term x, Term excess) {
  const Term value = pin(log1p(pin(where(is_large(x), magnitude(x).as_float(), excess))));
  return where(is_large(x), value + std::numbers::ln2, value);
}

}  // namespace

Term asinh(Term x) {
  const Term size = pin(magnitude(x).as_float());
  const Term square = pin(size * size);
  const Term root = pin(square_root(pin(1 + square)));
  return odd_function(x, log_of(x, size + pin(divide(square, pin(1 + root)))));
}

Term acosh(Term x) {
  const Term above = pin(pin(x) - 1);
  const Term value = log_of(x, above + pin(square_root(pin(multiply_add(above, above, 2 * above)))));
  const Format format(x);
  return where(is_within(x.as_unsigned(), format.power(0), format.infinity() + 1), value, kNaN);
}

Term atanh(Term x) {
  const Term size = pin(magnitude(x).as_float());
  const Term value = 0.5 * pin(log1p(pin(divide(pin(2 * size), pin(1 - size)))));
  const std::uint64_t one = Format(x).power(0);
  return odd_function(
      x, where(magnitude(x) < one, value, where(magnitude(x) == one, kInfinity, Operand(kNaN).like(x))));
}

Term hypot(Term x, Term y) {
  const Format format(x);
  const Term larger = max(magnitude(x), magnitude(y));
  const Term smaller = min(magnitude(x), magnitude(y));
  // A power of two brings the larger one near 1, where no square overflows or underflows.
  const Term exponent =
      clamp((larger >> format.fraction).as_signed() - format.bias, 1 - format.bias, format.bias - 1);
  const Term factor = pin(power_of_two(-exponent));
  const Term a = pin(larger.as_float() * factor);
  const Term b = pin(smaller.as_float() * factor);
  const Term value = pin(square_root(pin(multiply_add(a, a, b * b)))) * pin(power_of_two(exponent));
  const Term is_special = (larger >= format.infinity()) | (smaller == 0);
  return where(is_infinite(x) | is_infinite(y), kInfinity, where(is_special, larger.as_float(), value));
}

}  // namespace phalanx::kernel::portable
