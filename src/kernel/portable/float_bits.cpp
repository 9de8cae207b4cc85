#include "kernel/portable/float_bits.hpp"

namespace phalanx::kernel::portable {
namespace {

constexpr std::uint32_t kHalfSmallestNormal = 0x0400;
constexpr std::uint32_t kHalfInfinity = 0x7c00;
constexpr std::uint32_t kHalfNaN = 0x7e00;
constexpr std::uint32_t kHalfSign = 0x8000;
constexpr std::uint32_t kBFloatQuiet = 0x0040;
constexpr int kDroppedBits = 23 - 10;
constexpr std::uint32_t kBiasDifference = (127 - 15) << 23;

Term float_to_bfloat(Term x, Nans nans) {
  const auto rounded = [](Term bits) { return bits + 0x7fff + ((bits >> 16) & 1); };
  const Term bits = x.as_unsigned();
  if (nans == Nans::KeepSign) return where(is_nan(x), bits | (kBFloatQuiet << 16), rounded(bits)) >> 16;
  // Only the last NaNs of each sign would round to a number.
  return rounded(min(min(x.as_signed(), 0x7fff0000).as_unsigned(), 0xffff0000)) >> 16;
}

}  // namespace

// With a mask that it knew, a compiler could recognize a test for NaN, and drop it.
Term magnitude(Term x) { return x.as_unsigned() & (hidden_zero(x) ^ (Format(x).sign() - 1)); }

Term sign_bit(Term x) { return x.as_unsigned() & Format(x).sign(); }
Term is_negative(Term x) { return x.as_signed() < 0; }
Term is_zero(Term x) { return magnitude(x) == 0; }
Term is_nan(Term x) { return magnitude(x) > Format(x).infinity(); }
Term is_infinite(Term x) { return magnitude(x) == Format(x).infinity(); }
Term is_finite(Term x) { return magnitude(x) < Format(x).infinity(); }
Term is_within(Term bits, std::uint64_t low, std::uint64_t high) { return bits - low < high - low; }
Term is_ordinary(Term x) { return is_within(magnitude(x), 1, Format(x).infinity()); }

Term flip_sign(Term x, Term source) { return (x.as_unsigned() ^ sign_bit(source)).as_float(); }
Term negate_if(Term condition, Term x) {
  return where(condition, (x.as_unsigned() ^ Format(x).sign()).as_float(), x);
}

Term unit_slope(Term x, Term value) {
  const Format format(x);
  const Term differs = is_within(magnitude(x), format.power(-format.fraction), format.infinity() + 1);
  return where(differs, value, x);
}

Term odd_function(Term x, Term value) { return unit_slope(x, flip_sign(value, x)); }

Scaled decompose(Term x, double low) {
  const Format format(x);
  const Term size = magnitude(x);
  // A subnormal float is its bits times a constant, and an integer converts to a normal float.
  const Term subnormal = size < format.smallest_normal();
  const Term bits = where(subnormal, size.cast(x.dtype()), size.as_float()).as_signed();
  const Term exponent = (bits - Operand(low).like(x).as_signed()) >> format.fraction;
  return {(bits - (exponent << format.fraction)).as_float(),
          where(subnormal, exponent + (1 - format.bias - format.fraction), exponent)};
}

Scaled decompose_to_integer(Term x) {
  const Format format(x);
  const Term steps = max(magnitude(x) >> format.fraction, 1) - 1;
  return {magnitude(x) - (steps << format.fraction), steps.as_signed() + (1 - format.bias - format.fraction)};
}

Term power_of_two(Term exponent) {
  const Format format(exponent);
  return ((exponent << format.fraction) + format.power(0)).as_float();
}

Term scale(Term x, Term exponent) {
  // Only the second step can round, overflow or underflow.
  const Term first = exponent >> 1;
  return (x.as_signed() + (first << Format(x).fraction)).as_float() * power_of_two(exponent - first);
}

Term shift_to_nearest(Term bits, Operand count) {
  const Term shift = count.like(bits);
  return (bits + ((1 << (shift - 1)) - 1) + ((bits >> shift) & 1)) >> shift;
}

Term half_to_float(DType half, Term bits, Nans nans) {
  if (half == DType::BFloat16) return (bits << 16).as_float();
  if (bits.target->options.converts_halves) {
    const Term wide = bits.bitcast(half).cast(DType::Float32);
    if (nans == Nans::Any) return wide;
    return (magnitude(wide) | ((bits << 16) & Format(bits).sign())).as_float();
  }
  const Term size = bits & (kHalfSign - 1);
  const Term moved = size << kDroppedBits;
  const Term large = where(size < kHalfInfinity, moved + kBiasDifference, moved | Format(bits).infinity());
  const Term small = (size.cast(DType::Float32) * 0x1p-24).as_unsigned();
  return (where(size < kHalfSmallestNormal, small, large) | ((bits & kHalfSign) << 16)).as_float();
}

Term float_to_half(DType half, Term x, Nans nans) {
  if (half == DType::BFloat16) return float_to_bfloat(x, nans);
  const Term size = magnitude(x);
  const Term sign = sign_bit(x) >> 16;
  if (x.target->options.converts_halves) {
    // If the driver saw that it had rounded these bits itself, it would skip that, and widening them again.
    const auto rounded = [&](Term y) { return y.cast(half).bitcast(DType::UInt32) | hidden_zero(y); };
    return nans == Nans::Any ? rounded(pin(x)) : sign | rounded(size.as_float());
  }
  const Term large = min(shift_to_nearest(size - kBiasDifference, kDroppedBits), kHalfInfinity);
  const Term small = primitive(core::Op::Round, size.as_float() * 0x1p24).cast(DType::UInt32);
  return sign | where(size < Format(x).power(-14), small, where(is_nan(x), kHalfNaN, large));
}

}  // namespace phalanx::kernel::portable
