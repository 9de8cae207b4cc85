// Element-wise functions and operators, with the names and meanings of the Python Array API standard.
// Operands broadcast, and at least one must be an array.
#pragma once

#include <optional>

#include <phalanx/array.hpp>

#pragma GCC visibility push(default)
namespace phalanx {

[[nodiscard]] Array abs(const Array& x);
[[nodiscard]] Array negative(const Array& x);
[[nodiscard]] Array positive(const Array& x);
[[nodiscard]] Array sign(const Array& x);
[[nodiscard]] Array square(const Array& x);
[[nodiscard]] Array reciprocal(const Array& x);
[[nodiscard]] Array sqrt(const Array& x);
[[nodiscard]] Array exp(const Array& x);
[[nodiscard]] Array expm1(const Array& x);
[[nodiscard]] Array log(const Array& x);
[[nodiscard]] Array log1p(const Array& x);
[[nodiscard]] Array log2(const Array& x);
[[nodiscard]] Array log10(const Array& x);
[[nodiscard]] Array sin(const Array& x);
[[nodiscard]] Array cos(const Array& x);
[[nodiscard]] Array tan(const Array& x);
[[nodiscard]] Array asin(const Array& x);
[[nodiscard]] Array acos(const Array& x);
[[nodiscard]] Array atan(const Array& x);
[[nodiscard]] Array sinh(const Array& x);
[[nodiscard]] Array cosh(const Array& x);
[[nodiscard]] Array tanh(const Array& x);
[[nodiscard]] Array asinh(const Array& x);
[[nodiscard]] Array acosh(const Array& x);
[[nodiscard]] Array atanh(const Array& x);
[[nodiscard]] Array erf(const Array& x);
[[nodiscard]] Array floor(const Array& x);
[[nodiscard]] Array ceil(const Array& x);
[[nodiscard]] Array round(const Array& x);
[[nodiscard]] Array trunc(const Array& x);
[[nodiscard]] Array isnan(const Array& x);
[[nodiscard]] Array isinf(const Array& x);
[[nodiscard]] Array isfinite(const Array& x);
[[nodiscard]] Array signbit(const Array& x);
[[nodiscard]] Array logical_not(const Array& x);
[[nodiscard]] Array bitwise_invert(const Array& x);

/// A view of the real parts, which writes through. Of a real array, that is the array itself.
[[nodiscard]] Array real(const Array& x);
/// A view of the imaginary parts, which writes through. Of a real array, new zeros.
[[nodiscard]] Array imag(const Array& x);
[[nodiscard]] Array conj(const Array& x);

[[nodiscard]] Array add(const Operand& a, const Operand& b);
[[nodiscard]] Array subtract(const Operand& a, const Operand& b);
[[nodiscard]] Array multiply(const Operand& a, const Operand& b);
[[nodiscard]] Array divide(const Operand& a, const Operand& b);
[[nodiscard]] Array floor_divide(const Operand& a, const Operand& b);
[[nodiscard]] Array remainder(const Operand& a, const Operand& b);
[[nodiscard]] Array pow(const Operand& a, const Operand& b);
[[nodiscard]] Array atan2(const Operand& a, const Operand& b);
[[nodiscard]] Array hypot(const Operand& a, const Operand& b);
[[nodiscard]] Array logaddexp(const Operand& a, const Operand& b);
[[nodiscard]] Array copysign(const Operand& a, const Operand& b);
[[nodiscard]] Array nextafter(const Operand& a, const Operand& b);
[[nodiscard]] Array maximum(const Operand& a, const Operand& b);
[[nodiscard]] Array minimum(const Operand& a, const Operand& b);
[[nodiscard]] Array equal(const Operand& a, const Operand& b);
[[nodiscard]] Array not_equal(const Operand& a, const Operand& b);
[[nodiscard]] Array less(const Operand& a, const Operand& b);
[[nodiscard]] Array less_equal(const Operand& a, const Operand& b);
[[nodiscard]] Array greater(const Operand& a, const Operand& b);
[[nodiscard]] Array greater_equal(const Operand& a, const Operand& b);
[[nodiscard]] Array logical_and(const Operand& a, const Operand& b);
[[nodiscard]] Array logical_or(const Operand& a, const Operand& b);
[[nodiscard]] Array logical_xor(const Operand& a, const Operand& b);
[[nodiscard]] Array bitwise_and(const Operand& a, const Operand& b);
[[nodiscard]] Array bitwise_or(const Operand& a, const Operand& b);
[[nodiscard]] Array bitwise_xor(const Operand& a, const Operand& b);
[[nodiscard]] Array bitwise_left_shift(const Operand& a, const Operand& b);
[[nodiscard]] Array bitwise_right_shift(const Operand& a, const Operand& b);

/// `a` where `condition` is true or not zero, else `b`.
[[nodiscard]] Array where(const Array& condition, const Operand& a, const Operand& b);
/// The result has the dtype of `x`.
[[nodiscard]] Array clip(const Array& x, const std::optional<Operand>& min = {},
                         const std::optional<Operand>& max = {});

inline Array operator-(const Array& x) { return negative(x); }
inline Array operator+(const Array& x) { return positive(x); }
inline Array operator~(const Array& x) { return bitwise_invert(x); }
inline Array operator!(const Array& x) { return logical_not(x); }
inline Array operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Array operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Array operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Array operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Array operator%(const Operand& a, const Operand& b) { return remainder(a, b); }
inline Array operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b); }
inline Array operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b); }
inline Array operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b); }
inline Array operator<<(const Operand& a, const Operand& b) { return bitwise_left_shift(a, b); }
inline Array operator>>(const Operand& a, const Operand& b) { return bitwise_right_shift(a, b); }
inline Array operator==(const Operand& a, const Operand& b) { return equal(a, b); }
inline Array operator!=(const Operand& a, const Operand& b) { return not_equal(a, b); }
inline Array operator<(const Operand& a, const Operand& b) { return less(a, b); }
inline Array operator<=(const Operand& a, const Operand& b) { return less_equal(a, b); }
inline Array operator>(const Operand& a, const Operand& b) { return greater(a, b); }
inline Array operator>=(const Operand& a, const Operand& b) { return greater_equal(a, b); }

/// Writes `op(x, value)` into `x`, fused and with no temporary where the indices allow. Throws TypeError if
/// the result is of a higher kind than `x`, as a float is for an integer.
void update(const Array& x, Array (*op)(const Operand&, const Operand&), const Operand& value);

inline void operator+=(const Array& x, const Operand& value) { update(x, add, value); }
inline void operator-=(const Array& x, const Operand& value) { update(x, subtract, value); }
inline void operator*=(const Array& x, const Operand& value) { update(x, multiply, value); }
inline void operator/=(const Array& x, const Operand& value) { update(x, divide, value); }
inline void operator%=(const Array& x, const Operand& value) { update(x, remainder, value); }
inline void operator&=(const Array& x, const Operand& value) { update(x, bitwise_and, value); }
inline void operator|=(const Array& x, const Operand& value) { update(x, bitwise_or, value); }
inline void operator^=(const Array& x, const Operand& value) { update(x, bitwise_xor, value); }
inline void operator<<=(const Array& x, const Operand& value) { update(x, bitwise_left_shift, value); }
inline void operator>>=(const Array& x, const Operand& value) { update(x, bitwise_right_shift, value); }

}  // namespace phalanx
#pragma GCC visibility pop
