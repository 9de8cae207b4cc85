// The portable elementary functions are close to the C library's in long double.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/samples.hpp"

namespace phalanx::testing {
namespace {

using core::Op;

constexpr int kFunctionSamples = 1500;
constexpr double kMostUlps = 4;
constexpr std::array kFloats{DType::Float32, DType::Float64};

struct Function {
  Op op;
  long double (*precise)(long double);
  double low;  ///< The interval in which its results vary most.
  double high;
};

constexpr std::array<Function, 19> kFunctions{{
    {Op::Exp, expl, -6, 6},     {Op::Expm1, expm1l, -2, 2}, {Op::Sinh, sinhl, -2, 2},
    {Op::Cosh, coshl, -2, 2},   {Op::Tanh, tanhl, -2, 2},   {Op::Erf, erfl, -6, 6},
    {Op::Log, logl, 0, 4},      {Op::Log1p, log1pl, -1, 3}, {Op::Log2, log2l, 0, 4},
    {Op::Log10, log10l, 0, 4},  {Op::Sin, sinl, -7, 7},     {Op::Cos, cosl, -7, 7},
    {Op::Tan, tanl, -7, 7},     {Op::Asin, asinl, -1, 1},   {Op::Acos, acosl, -1, 1},
    {Op::Atan, atanl, -3, 3},   {Op::Asinh, asinhl, -3, 3}, {Op::Acosh, acoshl, 1, 3},
    {Op::Atanh, atanhl, -1, 1},
}};

/// Infinite unless the two agree in sign, and in whether they are NaN, infinite or zero.
template <class T>
double ulps(T actual, long double precise) {
  using Limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(precise);
  if (std::isnan(rounded) || std::isnan(actual))
    return std::isnan(rounded) == std::isnan(actual) ? 0 : HUGE_VAL;
  if (std::signbit(actual) != std::signbit(rounded)) return HUGE_VAL;
  if (std::isinf(rounded) || precise == 0) return actual == rounded ? 0 : HUGE_VAL;
  const int exponent = std::max(std::ilogb(rounded), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::fabs(actual - precise), Limits::digits - 1 - exponent));
}

class RoundedArithmetic : public ::testing::TestWithParam<LooseDriver> {
 protected:
  template <class Precise>
  static void check(Op op, const std::vector<Column>& operands, Precise precise, double most = kMostUlps) {
    const DType dtype = operands[0].dtype;
    const Column result = run_loosely(GetParam(), op, dtype, operands);
    double worst = 0;
    std::string story;
    for (std::size_t row = 0; row < result.bits.size(); ++row) {
      const double a = float_value(operands[0].bits[row], dtype);
      const double b = float_value(operands.back().bits[row], dtype);
      const double actual = float_value(result.bits[row], dtype);
      const long double expected = precise(a, b);
      const double error =
          dtype == DType::Float32 ? ulps(static_cast<float>(actual), expected) : ulps(actual, expected);
      if (error <= worst) continue;
      const auto flushed = [&](const Column& column) { return is_flushed(GetParam(), column, row); };
      const Column rounded{dtype, {float_bits(static_cast<double>(expected), dtype)}};
      if (std::ranges::any_of(operands, flushed) || (actual == 0 && is_flushed(GetParam(), rounded, 0)))
        continue;
      worst = error;
      story = fmt::format("of {:a}, {:a} is {:a}, not {:a}", a, b, actual, static_cast<double>(expected));
    }
    const std::string name = fmt::format("{}_{}", core::info(op).name, to_string(dtype));
    RecordProperty(name, fmt::format("{:.2f}", worst));
    EXPECT_LE(worst, most) << name << " " << story;
  }

  static void check(const Function& function, const Column& operand) {
    check(function.op, {operand}, [&](double a, double) { return function.precise(a); });
  }

  static void add(Column& column, double value) { column.bits.push_back(float_bits(value, column.dtype)); }
  double uniform(double low, double high) { return std::uniform_real_distribution(low, high)(random); }

  std::mt19937_64 random;
};

TEST_P(RoundedArithmetic, FunctionsOfOne) {
  for (const DType dtype : kFloats) {
    for (const Function& function : kFunctions) {
      Column x = special_values(dtype);
      for (int i = 0; i < kFunctionSamples; ++i) {
        x.bits.push_back(random_bits(random, dtype));
        add(x, uniform(function.low, function.high));
        add(x, uniform(-1, 1) * std::exp2(uniform(-30, 30)));
      }
      check(function, x);
    }
  }
}

TEST_P(RoundedArithmetic, AnglesNearAnAxis) {
  for (const DType dtype : kFloats) {
    Column x{dtype, {}};
    // The floats of each width that are nearest of all.
    add(x, std::ldexp(16367173, 72));
    add(x, std::ldexp(6381956970095103, 797));
    for (int i = 0; i < kFunctionSamples; ++i)
      add(x, std::round(std::exp2(uniform(0, 30))) * std::numbers::pi / 2);
    for (const Function& function : kFunctions) {
      if (function.op >= Op::Sin && function.op <= Op::Tan) check(function, x);
    }
  }
}

TEST_P(RoundedArithmetic, FunctionsOfTwo) {
  for (const DType dtype : kFloats) {
    std::vector<Column> operands = special_operands(dtype, 2);
    const double reach = dtype == DType::Float32 ? 105 : 746;
    for (int i = 0; i < kFunctionSamples; ++i) {
      for (Column& operand : operands) operand.bits.push_back(random_bits(random, dtype));
      for (Column& operand : operands) add(operand, uniform(-8, 8));
      // Powers that nearly overflow magnify the error of the logarithm most.
      const double logarithm = uniform(-1, 1) * std::exp2(uniform(-4, 2));
      add(operands[0], std::exp(logarithm));
      add(operands[1], uniform(-reach, reach) / logarithm);
    }
    // On x86, glibc's powl(-inf, -2^63) is infinite.
    check(Op::Pow, operands, [](double a, double b) { return std::isinf(a) ? std::pow(a, b) : powl(a, b); });
    check(Op::Atan2, operands, atan2l);
    check(Op::Hypot, operands, hypotl);
  }
}

TEST_P(RoundedArithmetic, WholePowersAndTheirLogarithmsAreExact) {
  for (const DType dtype : kFloats) {
    std::vector<Column> operands(2, {dtype, {}});
    Column tens{dtype, {}};
    Column twos{dtype, {}};
    for (int base = 2; base < 300; ++base) {
      double power = 1;
      for (int exponent = 0; power < (dtype == DType::Float32 ? 0x1p24 : 0x1p53); ++exponent, power *= base) {
        add(operands[0], -base);
        add(operands[1], exponent);
        if (base == 2 || base == 10) add(base == 2 ? twos : tens, power);
      }
    }
    check(Op::Pow, operands, [](double a, double b) { return std::round(powl(a, b)); }, 0);
    check(Op::Log2, {twos}, [](double a, double) { return std::round(log2l(a)); }, 0);
    check(Op::Log10, {tens}, [](double a, double) { return std::round(log10l(a)); }, 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Drivers, RoundedArithmetic, ::testing::ValuesIn(kLooseDrivers),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace phalanx::testing
