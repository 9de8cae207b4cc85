// The portable operations whose results are exact give the bits that the CPU gives.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <tuple>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "backend/cpu/widening.hpp"
#include "support/samples.hpp"

namespace phalanx::testing {
namespace {

using core::Bits;
using core::Op;
using kernel::ir::Id;
using kernel::portable::Arithmetic;
using kernel::portable::Nans;

constexpr int kSamples = 3000;
constexpr std::array kDTypes{DType::Bool,   DType::Int32,   DType::Int64,  DType::UInt32,
                             DType::UInt64, DType::Float32, DType::Float64};

Column on_cpu(Op op, DType result, const std::vector<Column>& operands) {
  const std::size_t rows = operands[0].bits.size();
  const std::size_t size = itemsize(operands[0].dtype);
  // The operands, then the result.
  std::vector<std::vector<Bits>> packed(operands.size() + 1, std::vector<Bits>(rows + backend::cpu::kChunk));
  const auto place = [&](std::size_t i, std::size_t at) {
    return reinterpret_cast<char*>(packed[i].data()) + at;
  };
  std::array<backend::cpu::Input, 3> inputs;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    for (std::size_t row = 0; row < rows; ++row)
      std::memcpy(place(i, row * size), &operands[i].bits[row], size);
    inputs.at(i) = {packed[i].data(), backend::cpu::kVarying};
  }
  backend::cpu::Map(op, operands[0].dtype, result)(packed.back().data(), inputs, rows);
  Column column{result, std::vector<Bits>(rows)};
  for (std::size_t row = 0; row < rows; ++row)
    std::memcpy(&column.bits[row], place(operands.size(), row * itemsize(result)), itemsize(result));
  return column;
}

std::vector<Column> operands_of(DType dtype, int arity) {
  std::vector<Column> operands = special_operands(dtype, arity);
  std::mt19937_64 random;
  for (Column& operand : operands) {
    for (int i = 0; i < kSamples; ++i) operand.bits.push_back(random_bits(random, dtype));
  }
  return operands;
}

bool is_nan(Bits bits, DType dtype) {
  if (dtype == DType::Float16) return (bits & 0x7fff) > 0x7c00;
  if (dtype == DType::BFloat16) return (bits & 0x7fff) > 0x7f80;
  return core::is_floating(dtype) && std::isnan(float_value(bits, dtype));
}

class ExactArithmetic : public ::testing::TestWithParam<LooseDriver> {
 protected:
  template <class Excuse>
  static void expect_same(std::string_view what, const std::vector<Column>& operands, const Column& actual,
                          const Column& expected, Excuse is_excused) {
    for (std::size_t row = 0; row < expected.bits.size(); ++row) {
      const Bits ours = actual.bits[row];
      const Bits theirs = expected.bits[row];
      if (ours == theirs || (is_nan(ours, expected.dtype) && is_nan(theirs, expected.dtype)) ||
          is_excused(row))
        continue;
      FAIL() << fmt::format("{} of {} {:#x}, {:#x} is {} {:#x}, not {:#x}", what,
                            to_string(operands[0].dtype), operands[0].bits[row], operands.back().bits[row],
                            to_string(expected.dtype), ours, theirs);
    }
  }

  static void check(Op op, DType result, const std::vector<Column>& operands) {
    const Column actual = run_loosely(GetParam(), op, result, operands);
    const Column expected = on_cpu(op, result, operands);
    ASSERT_EQ(actual.dtype, result) << core::info(op).name;
    expect_same(core::info(op).name, operands, actual, expected, [&](std::size_t row) {
      const auto flushed = [&](const Column& column) { return is_flushed(GetParam(), column, row); };
      const auto is_zero = [&](const Column& column) { return float_value(column.bits[row], result) == 0; };
      // Which of two zeros is the greater is not specified.
      if ((op == Op::Maximum || op == Op::Minimum) && core::is_floating(result) && is_zero(actual) &&
          is_zero(expected))
        return true;
      if ((op == Op::FloorDivide || op == Op::Remainder) && core::is_floating(result)) {
        const double rest =
            std::fmod(float_value(operands[0].bits[row], result), float_value(operands[1].bits[row], result));
        if (is_flushed(GetParam(), {result, {float_bits(rest, result)}}, 0)) return true;
      }
      return flushed(expected) || std::ranges::any_of(operands, flushed);
    });
  }
};

TEST_P(ExactArithmetic, Operations) {
  for (auto op = Op::Abs; op < Op::Where; op = static_cast<Op>(static_cast<int>(op) + 1)) {
    const core::OpInfo& info = core::info(op);
    const bool is_rounded = (op >= Op::Exp && op <= Op::Erf) || (op >= Op::Pow && op <= Op::Hypot);
    for (const DType dtype : kDTypes) {
      if (!core::computes(info.takes, core::kind_of(dtype)) || (is_rounded && core::is_floating(dtype)))
        continue;
      check(op, info.gives_bool ? DType::Bool : dtype, operands_of(dtype, info.arity));
    }
  }
}

TEST_P(ExactArithmetic, Casts) {
  for (const DType from : kDTypes) {
    const std::vector<Column> operands = operands_of(from, 1);
    for (const DType to : kDTypes) check(Op::Cast, to, operands);
  }
}

// Significands that are nearly 1 or 2 give the quotients and roots that are nearest to a tie.
TEST_P(ExactArithmetic, QuotientsAndRootsNearTies) {
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    std::vector<Column> operands(2, {dtype, {}});
    for (const double size : {1.0, 2.0, 0x1p-100}) {
      for (Bits i = 0; i < 32 * 32 * 4; ++i) {
        operands[0].bits.push_back(float_bits(size, dtype) + (i % 32) - 16);
        operands[1].bits.push_back(float_bits(1, dtype) + (i / 32 % 32) - 16);
      }
    }
    check(Op::Divide, dtype, operands);
    check(Op::Sqrt, dtype, {operands[0]});
  }
}

TEST_P(ExactArithmetic, QuotientsThatAreBarelyNormal) {
  for (const auto& [dtype, fraction, dividend, divisor] :
       {std::tuple{DType::Float32, 23, 0x1p-80, 0x1p43}, std::tuple{DType::Float64, 52, 0x1p-918, 0x1p101}}) {
    std::vector<Column> operands(2, {dtype, {}});
    std::mt19937_64 random;
    for (int i = 0; i < kSamples; ++i) {
      operands[0].bits.push_back(float_bits(std::ldexp(dividend, i % 64), dtype) +
                                 (random() >> (64 - fraction)));
      operands[1].bits.push_back(float_bits(divisor, dtype) + (random() >> (64 - fraction)));
    }
    check(Op::Divide, dtype, operands);
  }
}

TEST_P(ExactArithmetic, AProductIsRoundedBeforeItIsAdded) {
  const auto formula = [](Arithmetic& arithmetic, std::span<const Id> in) {
    return arithmetic.apply(Op::Add, DType::Float32,
                            arithmetic.apply(Op::Multiply, DType::Float32, in[0], in[0]), in[1]);
  };
  const Column a{DType::Float32, {core::to_bits(1 + 0x1p-13F)}};
  const Column b{DType::Float32, {core::to_bits(-1.0F)}};
  EXPECT_EQ(run_loosely(GetParam(), formula, {a, b}).bits[0], core::to_bits(0x1p-12F));
}

/// The ties between neighbouring halves, the floats beside those, and the quiet NaNs that could round to
/// numbers.
Column near_halves(const Column& widened) {
  Column values = operands_of(DType::Float32, 1)[0];
  for (std::size_t i = 0; i < 0xffff; i += 7) {
    const double tie =
        (float_value(widened.bits[i], widened.dtype) + float_value(widened.bits[i + 1], widened.dtype)) / 2;
    const Bits bits = float_bits(std::isfinite(tie) ? tie : 65520, widened.dtype);
    values.bits.insert(values.bits.end(), {widened.bits[i], bits - 1, bits, bits + 1});
  }
  values.bits.insert(values.bits.end(), {0x7fff8000, 0x7fffffff, 0xffff8000, 0xffffffff});
  return values;
}

void expect_signs(const Column& from, const Column& to, int from_bit, int to_bit) {
  for (std::size_t row = 0; row < from.bits.size(); ++row)
    ASSERT_EQ(from.bits[row] >> from_bit, to.bits[row] >> to_bit) << std::hex << from.bits[row];
}

TEST_P(ExactArithmetic, Halves) {
  const auto never = [](std::size_t) { return false; };
  for (const DType half : {DType::Float16, DType::BFloat16}) {
    Column all{half, {}};
    for (Bits bits = 0; bits <= 0xffff; ++bits) all.bits.push_back(bits);
    for (const Nans nans : {Nans::KeepSign, Nans::Any}) {
      const auto widen = [&](Arithmetic& arithmetic, std::span<const Id> in) {
        return arithmetic.from_half(half, in[0], nans);
      };
      const Column wide = run_loosely(GetParam(), widen, {{DType::UInt32, all.bits}});
      expect_same("from_half", {all}, wide, on_cpu(Op::Cast, DType::Float32, {all}), never);

      Column values = near_halves(wide);
      for (Bits& bits : values.bits) {
        if (nans == Nans::Any && is_nan(bits, values.dtype)) bits |= 0x400000;
      }
      const auto narrow = [&](Arithmetic& arithmetic, std::span<const Id> in) {
        return arithmetic.to_half(half, in[0], nans);
      };
      const Column narrowed = run_loosely(GetParam(), narrow, {values});
      expect_same("to_half", {values}, narrowed, on_cpu(Op::Cast, half, {values}), never);
      if (nans == Nans::Any) continue;
      expect_signs(all, wide, 15, 31);
      expect_signs(values, narrowed, 31, 15);
    }
  }
}

TEST_P(ExactArithmetic, QuotientsOfHalves) {
  std::vector<Column> halves(2, {DType::Float16, {}});
  constexpr std::array<Bits, 8> kSpecial{0, 0x8000, 1, 0x3c00, 0xfbff, 0x7c00, 0xfc00, 0x7e00};
  std::mt19937_64 random;
  for (std::size_t i = 0; i < kSamples; ++i) {
    halves[0].bits.push_back(i < 64 ? kSpecial.at(i / 8) : random() & 0xffff);
    halves[1].bits.push_back(i < 64 ? kSpecial.at(i % 8) : random() & 0xffff);
  }
  const auto formula = [](Arithmetic& arithmetic, std::span<const Id> in) {
    return arithmetic.apply(Op::Divide, DType::Float32,
                            arithmetic.from_half(DType::Float16, in[0], Nans::Any),
                            arithmetic.from_half(DType::Float16, in[1], Nans::Any));
  };
  const std::vector<Column> wide{on_cpu(Op::Cast, DType::Float32, {halves[0]}),
                                 on_cpu(Op::Cast, DType::Float32, {halves[1]})};
  expect_same(
      "divide", halves,
      run_loosely(GetParam(), formula, {{DType::UInt32, halves[0].bits}, {DType::UInt32, halves[1].bits}}),
      on_cpu(Op::Divide, DType::Float32, wide), [](std::size_t) { return false; });
}

INSTANTIATE_TEST_SUITE_P(Drivers, ExactArithmetic, ::testing::ValuesIn(kLooseDrivers),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace phalanx::testing
