// The table of scalar operations in C++, one element at a time.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "core/operations.hpp"

// Inlining lets these take on the instruction set of the loop that calls them.
#define PHALANX_INLINE [[gnu::always_inline]] inline

namespace phalanx::backend::cpu {

using core::Op;

template <class T>
PHALANX_INLINE bool is_nan(T a) {
  return a != a;  // NOLINT(misc-redundant-expression): this form vectorizes, and takes integers too
}

/// Unlike `||`, it makes no branch.
PHALANX_INLINE bool either(bool a, bool b) { return a | b; }

template <Op kOp, class T>
PHALANX_INLINE auto on_any(T a, T b) {
  if constexpr (kOp == Op::Maximum) return either(a > b, is_nan(a)) ? a : b;
  if constexpr (kOp == Op::Minimum) return either(a < b, is_nan(a)) ? a : b;
  if constexpr (kOp == Op::Equal) return a == b;
  if constexpr (kOp == Op::NotEqual) return a != b;
  if constexpr (kOp == Op::Less) return a < b;
  if constexpr (kOp == Op::LessEqual) return a <= b;
  if constexpr (kOp == Op::Greater) return a > b;
  if constexpr (kOp == Op::GreaterEqual) return a >= b;
}

/// Bools are bytes that hold 0 or 1, since compilers vectorize those better.
template <Op kOp>
PHALANX_INLINE unsigned char on_bools(unsigned char a, unsigned char b) {
  if constexpr (kOp == Op::Abs) return a;
  if constexpr (kOp == Op::Not || kOp == Op::Invert) return a ^ 1U;
  if constexpr (kOp == Op::Add || kOp == Op::Or || kOp == Op::BitOr) return a | b;
  if constexpr (kOp == Op::Multiply || kOp == Op::And || kOp == Op::BitAnd) return a & b;
  if constexpr (kOp == Op::Xor || kOp == Op::BitXor) return a ^ b;
}

template <class T>
PHALANX_INLINE T unsigned_power(T base, T exponent) {
  T result = 1;
  for (T square = base; exponent != 0; exponent >>= 1, square *= square) {
    if ((exponent & 1) != 0) result *= square;
  }
  return result;
}

template <Op kOp, class T>
PHALANX_INLINE T on_unsigned(T a, T b) {
  if constexpr (kOp == Op::Abs) return a;
  if constexpr (kOp == Op::Sign) return T{a != 0};
  if constexpr (kOp == Op::FloorDivide) return b == 0 ? 0 : a / b;
  if constexpr (kOp == Op::Remainder) return b == 0 ? 0 : a % b;
  if constexpr (kOp == Op::Pow) return unsigned_power(a, b);
  if constexpr (kOp == Op::ShiftRight) return b < 8 * sizeof(T) ? a >> b : 0;
}

template <Op kOp, class T>
PHALANX_INLINE T on_integers(T a, T b) {
  using Unsigned = std::make_unsigned_t<T>;
  constexpr Unsigned kBits = 8 * sizeof(T);
  const auto x = static_cast<Unsigned>(a);
  const auto y = static_cast<Unsigned>(b);
  if constexpr (kOp == Op::Abs) return static_cast<T>(a < 0 ? -x : x);
  if constexpr (kOp == Op::Negative) return static_cast<T>(-x);
  if constexpr (kOp == Op::Sign) return T{a > 0} - T{a < 0};
  if constexpr (kOp == Op::Invert) return ~a;
  if constexpr (kOp == Op::Add) return static_cast<T>(x + y);
  if constexpr (kOp == Op::Subtract) return static_cast<T>(x - y);
  if constexpr (kOp == Op::Multiply) return static_cast<T>(x * y);
  if constexpr (kOp == Op::FloorDivide) {
    if (b == 0 || b == -1) return static_cast<T>(x * y);
    return (a / b) - T{a % b != 0 && (a < 0) != (b < 0)};
  }
  if constexpr (kOp == Op::Remainder) {
    const T rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  }
  if constexpr (kOp == Op::Pow) {
    if (b < 0) return a == 1 || a == -1 ? ((b & 1) != 0 ? a : 1) : 0;
    return static_cast<T>(unsigned_power(x, y));
  }
  if constexpr (kOp == Op::BitAnd) return a & b;
  if constexpr (kOp == Op::BitOr) return a | b;
  if constexpr (kOp == Op::BitXor) return a ^ b;
  if constexpr (kOp == Op::ShiftLeft) return static_cast<T>(y < kBits ? x << y : 0);
  if constexpr (kOp == Op::ShiftRight) return a >> (y < kBits ? y : kBits - 1);
}

/// Of finite operands, it agrees with the remainder, which `floor(a / b)` does not always do.
template <class T>
PHALANX_INLINE T float_quotient(T a, T b) {
  if (b == 0 || std::isinf(a) || std::isinf(b)) return a / b;
  const T rest = std::fmod(a, b);
  const T quotient = ((a - rest) / b) - static_cast<T>(rest != 0 && (rest < 0) != (b < 0));
  if (quotient == 0) return std::copysign(T{0}, a / b);
  const T whole = std::floor(quotient);
  return quotient - whole > T{0.5} ? whole + 1 : whole;
}

template <Op kOp, class T>
PHALANX_INLINE auto on_floats(T a, T b) {
  if constexpr (kOp == Op::Abs) return std::fabs(a);
  if constexpr (kOp == Op::Negative) return -a;
  if constexpr (kOp == Op::Sign) return is_nan(a) ? a : (a > 0 ? T{1} : T{0}) - (a < 0 ? T{1} : T{0});
  if constexpr (kOp == Op::Sqrt) return std::sqrt(a);
  if constexpr (kOp == Op::Exp) return std::exp(a);
  if constexpr (kOp == Op::Expm1) return std::expm1(a);
  if constexpr (kOp == Op::Log) return std::log(a);
  if constexpr (kOp == Op::Log1p) return std::log1p(a);
  if constexpr (kOp == Op::Log2) return std::log2(a);
  if constexpr (kOp == Op::Log10) return std::log10(a);
  if constexpr (kOp == Op::Sin) return std::sin(a);
  if constexpr (kOp == Op::Cos) return std::cos(a);
  if constexpr (kOp == Op::Tan) return std::tan(a);
  if constexpr (kOp == Op::Asin) return std::asin(a);
  if constexpr (kOp == Op::Acos) return std::acos(a);
  if constexpr (kOp == Op::Atan) return std::atan(a);
  if constexpr (kOp == Op::Sinh) return std::sinh(a);
  if constexpr (kOp == Op::Cosh) return std::cosh(a);
  if constexpr (kOp == Op::Tanh) return std::tanh(a);
  if constexpr (kOp == Op::Asinh) return std::asinh(a);
  if constexpr (kOp == Op::Acosh) return std::acosh(a);
  if constexpr (kOp == Op::Atanh) return std::atanh(a);
  if constexpr (kOp == Op::Erf) return std::erf(a);
  if constexpr (kOp == Op::Floor) return std::floor(a);
  if constexpr (kOp == Op::Ceil) return std::ceil(a);
  if constexpr (kOp == Op::Round) return std::nearbyint(a);
  if constexpr (kOp == Op::Trunc) return std::trunc(a);
  if constexpr (kOp == Op::IsNan) return is_nan(a);
  if constexpr (kOp == Op::IsInf) return std::fabs(a) == std::numeric_limits<T>::infinity();
  if constexpr (kOp == Op::IsFinite) return std::fabs(a) < std::numeric_limits<T>::infinity();
  if constexpr (kOp == Op::SignBit) return std::copysign(T{1}, a) < 0;
  if constexpr (kOp == Op::Add) return a + b;
  if constexpr (kOp == Op::Subtract) return a - b;
  if constexpr (kOp == Op::Multiply) return a * b;
  if constexpr (kOp == Op::Divide) return a / b;
  if constexpr (kOp == Op::FloorDivide) return float_quotient(a, b);
  if constexpr (kOp == Op::Remainder) {
    const T rest = std::fmod(a, b);
    if (rest == 0) return std::copysign(T{0}, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
  }
  if constexpr (kOp == Op::Pow) return std::pow(a, b);
  if constexpr (kOp == Op::Atan2) return std::atan2(a, b);
  if constexpr (kOp == Op::Hypot) return std::hypot(a, b);
  if constexpr (kOp == Op::CopySign) return std::copysign(a, b);
  if constexpr (kOp == Op::NextAfter) return std::nextafter(a, b);
}

/// Whether an operation on integers gives the same bits, signed or not.
constexpr bool ignores_sign(Op op) {
  return op == Op::Negative || op == Op::Invert || op == Op::Add || op == Op::Subtract ||
         op == Op::Multiply || op == Op::Equal || op == Op::NotEqual ||
         (op >= Op::BitAnd && op <= Op::ShiftLeft);
}

/// Any operation but Cast and Where, on a dtype that is not narrow. One with a single operand ignores `b`.
template <Op kOp, class T>
PHALANX_INLINE auto compute(T a, T b) {
  if constexpr (kOp >= Op::Maximum && kOp <= Op::GreaterEqual) {
    return on_any<kOp>(a, b);
  } else if constexpr (std::is_floating_point_v<T>) {
    return on_floats<kOp>(a, b);
  } else if constexpr (sizeof(T) == 1) {
    return on_bools<kOp>(a, b);
  } else if constexpr (std::is_unsigned_v<T> && !ignores_sign(kOp)) {
    return on_unsigned<kOp>(a, b);
  } else {
    return on_integers<kOp>(a, b);
  }
}

}  // namespace phalanx::backend::cpu
