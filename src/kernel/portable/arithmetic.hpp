// The table of operations, for shading languages. Their own functions are loose, and their drivers rewrite
// float arithmetic and assume that it is finite.
#pragma once

#include <cstdint>

#include "kernel/builder.hpp"

namespace phalanx::kernel::portable {

struct ArithmeticOptions {
  /// The driver rounds Divide and Sqrt correctly. If not, they must be within 2.5 ULP in the normal range.
  bool exact_division = false;
  /// MultiplyAdd rounds once. With neither, a quotient that is within a hair of a tie may round the wrong
  /// way.
  bool fuses = false;
  /// The driver's conversions of float16 round to nearest even, overflow to infinity and keep subnormals.
  bool converts_halves = false;
  /// The driver does not regroup a formula that is made of MultiplyAdd alone. Sums and products are then
  /// written as that, with a factor or a term that it cannot see, and so need no further hiding.
  bool keeps_multiply_adds = false;
  /// Exp of a float32 `x` is within `2 + |x|` ULP, and gives what it should for NaN and beyond its range.
  bool close_exp = false;
  /// The driver flushes subnormal float32, so that a quotient need not keep them, and its Divide is right
  /// for 0, infinity and NaN.
  bool flushing_division = false;
};

/// What a conversion of a half makes of a NaN.
enum class Nans : std::uint8_t {
  KeepSign,
  Any,  ///< Cheaper. To a half, it takes only quiet ones, as IEEE 754 has all arithmetic give.
};

/// Where arithmetic is written, and for which kind of driver.
struct Target {
  ir::Builder& builder;
  ir::Id zero;  ///< A uint32 that is 0, which the driver's compiler cannot know.
  ArithmeticOptions options;
};

/// Expresses every operation in these primitives:
/// - Constant, Bitcast, Where, Variable, Get, Set and If;
/// - of bools, And, Or, Not, Equal and NotEqual;
/// - of integers, Add, Subtract, Multiply, Negative if signed, Invert, BitAnd, BitOr, BitXor, Minimum,
///   Maximum, comparisons, shifts by less than the width, and Index to divide unsigned by positive values;
/// - of floats, Add, Subtract, Multiply, Divide, Sqrt, MultiplyAdd, Abs, Negative, Floor, Ceil, Trunc, Round,
///   Minimum, Maximum and comparisons, of which the last three may give anything for NaN;
/// - Cast to a number. To an integer, it may give anything if the value is out of range;
/// - with `converts_halves`, Cast between float32 and float16, and Bitcast between that and its uint32;
/// - with `close_exp`, Exp of float32.
///
/// There are no loops, and only operations on 64 bits use dtypes of 64 bits. Where the driver flushes
/// subnormal floats, an operation may take or give zero for one.
class Arithmetic {
 public:
  Arithmetic(ir::Builder& builder, ir::Id zero, ArithmeticOptions options)
      : target_{builder, zero, options} {}

  /// `op(a, b, c)` as `result`. No dtype may be narrow.
  ir::Id apply(core::Op op, DType result, ir::Id a, ir::Id b = ir::kNone, ir::Id c = ir::kNone);

  /// The float32 that equals the float16 or bfloat16 in a uint32, whose upper half must be zero.
  ir::Id from_half(DType half, ir::Id bits, Nans nans = Nans::KeepSign);
  /// The reverse, to nearest even. Neither is affected by a driver that flushes.
  ir::Id to_half(DType half, ir::Id value, Nans nans = Nans::KeepSign);

 private:
  Target target_;
};

}  // namespace phalanx::kernel::portable
