// Transcendental functions in Highway's vector code, from the polynomials that the GPUs use.
#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

#include "backend/cpu/scalar_math.hpp"
#include "backend/cpu/targets.hpp"
#include "backend/cpu/vector_ops.hpp"
#include "kernel/portable/coefficients.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/vector_math.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace phalanx::backend::cpu::HWY_NAMESPACE {
namespace {

#if HWY_NATIVE_FMA && HWY_HAVE_FLOAT64

namespace hn = hwy::HWY_NAMESPACE;
namespace fit = kernel::portable;

/// Each function is accurate to a few units in the last place for the usual arguments, and says which they
/// are.
template <class T>
struct Math {
  using D = hn::CappedTag<T, kChunk>;
  using Integers = hn::RebindToSigned<D>;
  using Integer = hn::TFromD<Integers>;
  using V = hn::Vec<D>;
  using Mask = hn::Mask<D>;
  using Limits = std::numeric_limits<T>;

  struct Result {
    V value;
    Mask valid;
  };

  static constexpr bool kSingle = sizeof(T) == 4;
  static constexpr int kFraction = Limits::digits - 1;
  static constexpr double kLn2 = std::numbers::ln2;
  /// Adding this rounds to a whole number, and leaves that in the low bits.
  static constexpr double kRounder = 1.5 * static_cast<double>(Integer{1} << kFraction);
  /// Up to the first, exp(x) is well within range. Beyond the second, 1 + exp(-x) rounds to 1.
  static constexpr double kSafeExponent = (Limits::max_exponent - 2) * kLn2;
  static constexpr double kDecided = (kFraction + 4) * kLn2;

  static HWY_INLINE V all(double x) { return hn::Set(D(), static_cast<T>(x)); }
  static HWY_INLINE auto bits(V x) { return hn::BitCast(Integers(), x); }
  static HWY_INLINE V from_bits(hn::Vec<Integers> x) { return hn::BitCast(D(), x); }
  static HWY_INLINE Mask within(V x, double low, double high) {
    return hn::And(x >= all(low), x <= all(high));
  }
  static HWY_INLINE Mask up_to(V x, double high) { return hn::Abs(x) <= all(high); }
  static HWY_INLINE Mask is_number(V x) { return hn::Eq(x, x); }

  template <const fit::Table& kTable>
  static constexpr std::initializer_list<double> kTerms = kSingle ? kTable.float32 : kTable.float64;

  template <const fit::Table& kTable, std::size_t kIndex>
  static HWY_INLINE V term() {
    constexpr double kTerm = kTerms<kTable>.begin()[kIndex];
    return all(kTerm);
  }

  template <const fit::Table& kTable, std::size_t kFrom = 0>
  static HWY_INLINE V polynomial(V x) {
    if constexpr (kFrom + 1 == kTerms<kTable>.size()) {
      return term<kTable, kFrom>();
    } else {
      return hn::MulAdd(polynomial<kTable, kFrom + 1>(x), x, term<kTable, kFrom>());
    }
  }

  template <const fit::Table& kTable>
  static HWY_INLINE V odd_series(V x, V square) {
    return hn::MulAdd(x * square, polynomial<kTable>(square), x);
  }

  /// exp(x) is `2^n (1 + excess)`, and `exponent` has n where a float has its own.
  struct Exponential {
    hn::Vec<Integers> exponent;
    V excess;
  };

  static HWY_INLINE Exponential exponential(V x) {
    const V rounded = hn::MulAdd(x, all(std::numbers::log2e), all(kRounder));
    const V n = rounded - all(kRounder);
    const V r = hn::NegMulAdd(n, term<fit::kLogOf2, 1>(), hn::NegMulAdd(n, term<fit::kLogOf2, 0>(), x));
    return {hn::ShiftLeft<kFraction>(bits(rounded)), hn::MulAdd(r * r, polynomial<fit::kExp>(r), r)};
  }

  static HWY_INLINE V exp_less_one(V x) {
    const Exponential e = exponential(x);
    const V power = from_bits(e.exponent + bits(all(1)));
    return hn::MulAdd(power, e.excess, power - all(1));
  }

  static HWY_INLINE Result exp(V x) {
    // Masks give these often, and reaching 0 by underflow is slow.
    const Mask vanishes = x < all((Limits::min_exponent - Limits::digits - 2) * kLn2);
    const Exponential e = exponential(hn::IfThenZeroElse(vanishes, x));
    // The power comes in two factors, since by itself it may be out of range.
    const V rest = hn::IfThenElse(x < all(0), all(0x1p-64), all(2));
    const V power = from_bits(e.exponent + (bits(all(2)) - bits(rest)) + bits(all(0.5)));
    return {hn::IfThenZeroElse(vanishes, hn::MulAdd(power, e.excess, power) * rest),
            x <= all((Limits::max_exponent + 0.25) * kLn2)};
  }

  static HWY_INLINE Result expm1(V x) {
    return {hn::CopySign(exp_less_one(hn::Max(x, all(-kDecided))), x), x <= all(kSafeExponent)};
  }

  static HWY_INLINE Result sinh(V x) {
    const V t = exp_less_one(hn::Abs(x));
    return {hn::CopySign(all(0.5) * (t + (t / (t + all(1)))), x), up_to(x, kSafeExponent)};
  }

  static HWY_INLINE Result cosh(V x) {
    const V half = hn::MulAdd(exp_less_one(hn::Abs(x)), all(0.5), all(0.5));
    return {half + (all(0.25) / half), up_to(x, kSafeExponent)};
  }

  static HWY_INLINE Result tanh(V x) {
    const V t = exp_less_one(hn::Min(hn::Abs(x + x), all(kDecided)));
    return {hn::CopySign(t / (t + all(2)), x), is_number(x)};
  }

  static HWY_INLINE Result erf(V x) {
    const V size = hn::Abs(x);
    // Beyond the range of the fit, erf rounds to 1.
    const V large = exp_less_one(polynomial<fit::kErfTail>(hn::Min(size - all(1), all(kSingle ? 3 : 5))));
    const V small = hn::MulAdd(size, polynomial<fit::kErf>(x * x), size);
    return {hn::CopySign(hn::IfThenElse(size < all(1), small, large), x), is_number(x)};
  }

  /// log(x) is `exponent * log(2) + rest`.
  struct Logarithm {
    V exponent;
    V rest;

    [[nodiscard]] HWY_INLINE V plus(V small) const {
      return hn::MulAdd(exponent, term<fit::kLogOf2, 0>(),
                        rest + hn::MulAdd(exponent, term<fit::kLogOf2, 1>(), small));
    }
  };

  static HWY_INLINE Logarithm logarithm(V x) {
    const auto exponent = hn::ShiftRight<kFraction>(bits(x) - bits(all(std::numbers::sqrt2 / 2)));
    const V significand = from_bits(bits(x) - hn::ShiftLeft<kFraction>(exponent));
    const V f = significand - all(1);
    // Since 2 s = f - s f, the error of this division reaches only a small term.
    const V s = f / (significand + all(1));
    const V z = s * s;
    return {from_bits(exponent + bits(all(kRounder))) - all(kRounder),
            hn::MulAdd(s, hn::MulSub(z, polynomial<fit::kLog>(z), f), f)};
  }

  static HWY_INLINE Mask has_logarithm(V x) { return within(x, Limits::min(), Limits::max()); }

  static HWY_INLINE Result log(V x) { return {logarithm(x).plus(all(-0.0)), has_logarithm(x)}; }

  static HWY_INLINE Result log2(V x) {
    const Logarithm l = logarithm(x);
    return {hn::MulAdd(l.rest, all(std::numbers::log2e), l.exponent), has_logarithm(x)};
  }

  static HWY_INLINE Result log1p(V x) {
    const V sum = x + all(1);
    return {hn::CopySign(logarithm(sum).plus((x - (sum - all(1))) / sum), x), has_logarithm(sum)};
  }

  /// Of `|x|` less a number of quarter turns, which is in the low bits of `quarters`.
  struct Angle {
    hn::Vec<Integers> quarters;
    V sine;
    V cosine;
    Mask valid;
  };

  // Cody and Waite's method serves while the rest is large beside the error of the last piece.
  static HWY_INLINE Angle angle(V x) {
    const V rounded = hn::MulAdd(hn::Abs(x), all(2 * std::numbers::inv_pi), all(kRounder));
    const V n = rounded - all(kRounder);
    V r = hn::NegMulAdd(n, term<fit::kHalfPiPieces, 0>(), hn::Abs(x));
    r = hn::NegMulAdd(n, term<fit::kHalfPiPieces, 1>(), r);
    r = hn::NegMulAdd(n, term<fit::kHalfPiPieces, 2>(), r);
    const V z = r * r;
    return {bits(rounded), odd_series<fit::kSin>(r, z),
            hn::MulAdd(z, hn::MulAdd(z, polynomial<fit::kCos>(z), all(-0.5)), all(1)),
            hn::And(up_to(x, kSingle ? 0x1p15 : 0x1p44), hn::Abs(r) >= n * all(Limits::epsilon()))};
  }

  /// The sine, so many quarter turns further on.
  static HWY_INLINE V turned(const Angle& a, int more) {
    const auto quarters = a.quarters + hn::Set(Integers(), more);
    const Mask odd = hn::RebindMask(D(), hn::TestBit(quarters, hn::Set(Integers(), 1)));
    return flipped(hn::IfThenElse(odd, a.cosine, a.sine),
                   from_bits(hn::ShiftLeft<(8 * sizeof(T)) - 2>(quarters)));
  }

  /// Negates `x` where `sign` is negative.
  static HWY_INLINE V flipped(V x, V sign) { return hn::Xor(x, hn::And(sign, all(-0.0))); }

  static HWY_INLINE Result sin(V x) {
    const Angle a = angle(x);
    return {flipped(turned(a, 0), x), a.valid};
  }

  static HWY_INLINE Result cos(V x) {
    const Angle a = angle(x);
    return {turned(a, 1), a.valid};
  }

  static HWY_INLINE Result tan(V x) {
    const Angle a = angle(x);
    return {flipped(turned(a, 0) / turned(a, 1), x), a.valid};
  }

  /// Where `applies`, `quarters * pi / 2 - x`, and elsewhere `x`.
  static HWY_INLINE V short_of(Mask applies, double quarters, V x) {
    const V rest = hn::NegMulAdd(all(quarters), term<fit::kHalfPi, 1>(), x);
    return hn::IfThenElse(applies, hn::MulSub(all(quarters), term<fit::kHalfPi, 0>(), rest), x);
  }

  /// The arc sine of `|x|`, or where that is `steep`, its arc cosine.
  static HWY_INLINE V arc(V x, Mask steep) {
    const V square = hn::IfThenElse(steep, hn::MulAdd(hn::Abs(x), all(-0.5), all(0.5)), x * x);
    const V series = odd_series<fit::kAsin>(hn::IfThenElse(steep, hn::Sqrt(square), hn::Abs(x)), square);
    return series + hn::IfThenElseZero(steep, series);
  }

  static HWY_INLINE Result asin(V x) {
    const Mask steep = hn::Abs(x) > all(0.5);
    return {hn::CopySign(short_of(steep, 1, arc(x, steep)), x), up_to(x, 1)};
  }

  static HWY_INLINE Result acos(V x) {
    const Mask steep = hn::Abs(x) > all(0.5);
    return {short_of(x < all(0), 2, short_of(hn::Not(steep), 1, arc(x, steep))), up_to(x, 1)};
  }

  static HWY_INLINE Result atan2(V y, V x) {
    const V rise = hn::Abs(y);
    const V run = hn::Abs(x);
    const V slope = hn::Min(rise, run) / hn::Max(rise, run);
    const V acute = short_of(rise > run, 1, odd_series<fit::kAtan>(slope, slope * slope));
    return {hn::CopySign(short_of(x < all(0), 2, acute), y),
            within(rise + run, Limits::min(), Limits::max())};
  }

  static HWY_INLINE Result hypot(V x, V y) {
    const V square = hn::MulAdd(x, x, y * y);
    return {hn::Sqrt(square), within(square, Limits::min() / Limits::epsilon(), Limits::max())};
  }

  /// This and the next have the accuracy that float32 needs when they run in float64.
  static HWY_INLINE Result log10(V x) { return {log(x).value * all(std::numbers::log10e), has_logarithm(x)}; }

  static HWY_INLINE Result pow(V x, V y) {
    const V size = exp(hn::Min(y * log(hn::Abs(x)).value, all(kSafeExponent))).value;
    const V half = y * all(0.5);
    const Mask has_sign = hn::Or(x > all(0), hn::Round(y) == y);
    return {flipped(size, hn::IfThenZeroElse(hn::Round(half) == half, x)),
            hn::And(has_sign, hn::And(has_logarithm(hn::Abs(x)), up_to(y, Limits::max())))};
  }

  template <Op kOp>
  static HWY_INLINE Result evaluate(V a, V b) {
    if constexpr (kOp == Op::Exp) return exp(a);
    if constexpr (kOp == Op::Expm1) return expm1(a);
    if constexpr (kOp == Op::Sinh) return sinh(a);
    if constexpr (kOp == Op::Cosh) return cosh(a);
    if constexpr (kOp == Op::Tanh) return tanh(a);
    if constexpr (kOp == Op::Erf) return erf(a);
    if constexpr (kOp == Op::Log) return log(a);
    if constexpr (kOp == Op::Log2) return log2(a);
    if constexpr (kOp == Op::Log10) return log10(a);
    if constexpr (kOp == Op::Log1p) return log1p(a);
    if constexpr (kOp == Op::Sin) return sin(a);
    if constexpr (kOp == Op::Cos) return cos(a);
    if constexpr (kOp == Op::Tan) return tan(a);
    if constexpr (kOp == Op::Asin) return asin(a);
    if constexpr (kOp == Op::Acos) return acos(a);
    if constexpr (kOp == Op::Atan) return atan2(a, all(1));
    if constexpr (kOp == Op::Atan2) return atan2(a, b);
    if constexpr (kOp == Op::Hypot) return hypot(a, b);
    if constexpr (kOp == Op::Pow) return pow(a, b);
  }
};

/// Computes the lanes whose bit in `valid` is not set.
template <class T>
HWY_NOINLINE void mend(T* result, const std::array<std::array<T, kChunk>, 2>& operands,
                       const std::array<std::uint8_t, 8>& valid, std::size_t count, T (*function)(T, T)) {
  for (std::size_t j = 0; j < count; ++j) {
    if ((valid[j / 8] >> (j % 8) & 1) == 0) result[j] = function(operands[0][j], operands[1][j]);
  }
}

// `T` is stored, and `W` computed in. Unusual lanes go to the C library one by one, so no result depends on
// its neighbours.
template <Op kOp, class T, class W = T>
void map(void* out, const std::array<Input, 3>& in, std::size_t count) {
  const typename Math<W>::D wide;
  const hn::Rebind<T, decltype(wide)> d;
  const std::size_t lanes = hn::Lanes(d);
  const Input first = in[0];
  const Input second = in[core::info(kOp).arity - 1];
  for (std::size_t i = 0; i < count; i += lanes) {
    T* result = static_cast<T*>(out) + i;
    const auto a = hn::LoadU(d, first.at<T>(i));
    const auto b = hn::LoadU(d, second.at<T>(i));
    typename Math<W>::Result computed;
    if constexpr (std::is_same_v<T, W>) {
      computed = Math<W>::template evaluate<kOp>(a, b);
      hn::StoreU(computed.value, d, result);
    } else {
      computed = Math<W>::template evaluate<kOp>(hn::PromoteTo(wide, a), hn::PromoteTo(wide, b));
      hn::StoreU(hn::DemoteTo(d, computed.value), d, result);
    }
    if (HWY_LIKELY(hn::AllTrue(wide, computed.valid))) continue;
    std::array<std::array<T, kChunk>, 2> operands;
    std::array<std::uint8_t, 8> valid;
    hn::StoreU(a, d, operands[0].data());
    hn::StoreU(b, d, operands[1].data());
    hn::StoreMaskBits(wide, computed.valid, valid.data());
    mend(result, operands, valid, std::min(lanes, count - i), compute<kOp, T>);
  }
}

template <class T>
MapLoop loop_of(Op op) {
  switch (op) {
#define PHALANX_CASE(op) \
  case Op::op: return map<Op::op, T>
    PHALANX_CASE(Exp);
    PHALANX_CASE(Expm1);
    PHALANX_CASE(Sinh);
    PHALANX_CASE(Cosh);
    PHALANX_CASE(Tanh);
    PHALANX_CASE(Erf);
    PHALANX_CASE(Log);
    PHALANX_CASE(Log2);
    PHALANX_CASE(Log1p);
    PHALANX_CASE(Sin);
    PHALANX_CASE(Cos);
    PHALANX_CASE(Tan);
    PHALANX_CASE(Asin);
    PHALANX_CASE(Acos);
    PHALANX_CASE(Atan);
    PHALANX_CASE(Atan2);
    PHALANX_CASE(Hypot);
#undef PHALANX_CASE
    default: return nullptr;
  }
}

MapLoop find_math(Op op, DType dtype) {
  if (dtype != DType::Float32) return dtype == DType::Float64 ? loop_of<double>(op) : nullptr;
  if (op == Op::Log10) return map<Op::Log10, float, double>;
  return op == Op::Pow ? map<Op::Pow, float, double> : loop_of<float>(op);
}

#else

// The formulas count on fused multiply-adds.
MapLoop find_math(Op /*op*/, DType /*dtype*/) { return nullptr; }

#endif

}  // namespace
}  // namespace phalanx::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace phalanx::backend::cpu {

HWY_EXPORT(find_math);

MapLoop math_loop(Op op, DType dtype) { return HWY_DYNAMIC_DISPATCH(find_math)(op, dtype); }

}  // namespace phalanx::backend::cpu
#endif
