// Floats as bits, which no driver flushes or assumes to be finite.
#pragma once

#include <cstdint>
#include <limits>

#include "kernel/portable/term.hpp"

namespace phalanx::kernel::portable {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// The layout of floats that are as wide as a term.
struct Format {
  explicit Format(Term x) : fraction(x.width() == 32 ? 23 : 52), bias(x.width() == 32 ? 127 : 1023) {}

  /// The bits of a normal power of two.
  [[nodiscard]] std::uint64_t power(int exponent) const {
    return static_cast<std::uint64_t>(exponent + bias) << fraction;
  }
  [[nodiscard]] std::uint64_t smallest_normal() const { return power(1 - bias); }
  [[nodiscard]] std::uint64_t infinity() const { return power(bias + 1); }
  [[nodiscard]] std::uint64_t sign() const { return infinity() + smallest_normal(); }

  int fraction;  ///< The number of bits after the point.
  int bias;
};

/// The bits without the sign, which are ordered as the sizes are, with NaN last.
Term magnitude(Term x);
Term sign_bit(Term x);
/// Also true of -0.
Term is_negative(Term x);
Term is_zero(Term x);
Term is_nan(Term x);
Term is_infinite(Term x);
Term is_finite(Term x);
/// Whether `low <= bits < high`, for unsigned bits.
Term is_within(Term bits, std::uint64_t low, std::uint64_t high);
/// Finite and not zero.
Term is_ordinary(Term x);

/// `x`, negated if `source` is negative.
Term flip_sign(Term x, Term source);
Term negate_if(Term condition, Term x);

/// `value`, or `x` itself if that is tiny or NaN: right for a function that leaves 0 with the slope 1.
Term unit_slope(Term x, Term value);
/// Likewise for an odd function, given its value at `|x|`.
Term odd_function(Term x, Term value);

/// `significand * 2^exponent`, where the exponent is a signed integer as wide as the float.
struct Scaled {
  Term significand;
  Term exponent;
};

/// The size of an ordinary `x`, with a significand from `low` up to twice that. `low` is about 1.
Scaled decompose(Term x, double low = 1);
/// The size of a finite `x`, with an unsigned integer for a significand.
Scaled decompose_to_integer(Term x);

/// The exponent must be that of a normal float.
Term power_of_two(Term exponent);
/// `x * 2^exponent`, for an `x` between 1/2 and 2 and an exponent of at most twice the normal range.
Term scale(Term x, Term exponent);

/// `bits / 2^count` to nearest even, for a positive count. The top bit must be clear.
Term shift_to_nearest(Term bits, Operand count);

Term half_to_float(DType half, Term bits, Nans nans);
Term float_to_half(DType half, Term x, Nans nans);

}  // namespace phalanx::kernel::portable
