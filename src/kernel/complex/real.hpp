// The values of a plan with C++ operators, so that formulas read as formulas.
#pragma once

#include <limits>
#include <map>

#include "kernel/complex/formulas.hpp"

namespace phalanx::kernel::complex {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Where one formula is written.
struct Sheet {
  const Append& append;
  DType dtype;
  std::map<core::Bits, ValueId> constants;  ///< Each one is an argument of the kernel, so they are shared.
};

struct Truth {
  Sheet* sheet;
  ValueId id;
};

/// A float in the plan, or a number that becomes one when it meets one.
struct Real {
  Real(double value) : number(value) {}
  Real(Sheet* on, ValueId value) : sheet(on), id(value) {}

  /// `narrow` in float32, and `wide` in float64.
  [[nodiscard]] double by_width(double narrow, double wide) const {
    return sheet->dtype == DType::Float32 ? narrow : wide;
  }

  Sheet* sheet = nullptr;  ///< Null for a number.
  ValueId id = kNoValue;
  double number = 0;
};

struct Complex {
  Real re;
  Real im;
};

// At least one operand must be in the plan.
Real call(core::Op op, Real a);
Real call(core::Op op, Real a, Real b);
Truth test(core::Op op, Real a);
Truth test(core::Op op, Real a, Real b);
Real where(Truth condition, Real a, Real b);
Truth operator!(Truth a);
Truth operator&(Truth a, Truth b);
Truth operator|(Truth a, Truth b);

inline Complex where(Truth condition, Complex a, Complex b) {
  return {where(condition, a.re, b.re), where(condition, a.im, b.im)};
}

inline Real operator-(Real a) { return call(core::Op::Negative, a); }
inline Real operator+(Real a, Real b) { return call(core::Op::Add, a, b); }
inline Real operator-(Real a, Real b) { return call(core::Op::Subtract, a, b); }
inline Real operator*(Real a, Real b) { return call(core::Op::Multiply, a, b); }
inline Real operator/(Real a, Real b) { return call(core::Op::Divide, a, b); }
inline Truth operator==(Real a, Real b) { return test(core::Op::Equal, a, b); }
inline Truth operator<(Real a, Real b) { return test(core::Op::Less, a, b); }
inline Truth operator>(Real a, Real b) { return test(core::Op::Greater, a, b); }

inline Truth is_infinite(Real a) { return test(core::Op::IsInf, a); }
inline Truth is_finite(Real a) { return test(core::Op::IsFinite, a); }

inline Real abs(Real a) { return call(core::Op::Abs, a); }
inline Real sqrt(Real a) { return call(core::Op::Sqrt, a); }
inline Real exp(Real a) { return call(core::Op::Exp, a); }
inline Real expm1(Real a) { return call(core::Op::Expm1, a); }
inline Real log(Real a) { return call(core::Op::Log, a); }
inline Real log1p(Real a) { return call(core::Op::Log1p, a); }
inline Real sin(Real a) { return call(core::Op::Sin, a); }
inline Real cos(Real a) { return call(core::Op::Cos, a); }
inline Real atan2(Real a, Real b) { return call(core::Op::Atan2, a, b); }
inline Real hypot(Real a, Real b) { return call(core::Op::Hypot, a, b); }
inline Real copysign(Real a, Real b) { return call(core::Op::CopySign, a, b); }
/// NaN wins in both.
inline Real max(Real a, Real b) { return call(core::Op::Maximum, a, b); }
inline Real min(Real a, Real b) { return call(core::Op::Minimum, a, b); }

}  // namespace phalanx::kernel::complex
