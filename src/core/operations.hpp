// The one table of scalar operations, and the reductions. Each executor spells every row of it.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/dtypes.hpp"

namespace phalanx::core {

/// What an operation does with operands of each kind.
enum class Takes : std::uint8_t {
  Any,
  Numbers,   ///< Refuses bool.
  Integers,  ///< Refuses bool and floats.
  Bits,      ///< Refuses floats.
  Floats,    ///< Turns bool and integers into float32 first.
  Truths,    ///< Turns everything into bool first.
  Words,     ///< Only uint64. It is no public function, and kernel/philox.hpp builds it from the others.
};

// Columns: enumerator, public name, operands, what it takes, whether it gives bool, whether it is slow.
// All operands have one dtype, except for the condition of Where. Integers wrap, and no operation traps.
// MultiplyHigh is the upper half of a 128-bit product. Philox(p, stream, key) has word p of that stream of
// random 32-bit words in its lower half, and word p ^ 1 in its upper half.
// clang-format off
#define PHALANX_OPERATIONS(X)                                        \
  X(Cast,         "astype",              1, Any,      false, false)  \
  X(Abs,          "abs",                 1, Any,      false, false)  \
  X(Negative,     "negative",            1, Numbers,  false, false)  \
  X(Sign,         "sign",                1, Numbers,  false, false)  \
  X(Sqrt,         "sqrt",                1, Floats,   false, true)   \
  X(Exp,          "exp",                 1, Floats,   false, true)   \
  X(Expm1,        "expm1",               1, Floats,   false, true)   \
  X(Log,          "log",                 1, Floats,   false, true)   \
  X(Log1p,        "log1p",               1, Floats,   false, true)   \
  X(Log2,         "log2",                1, Floats,   false, true)   \
  X(Log10,        "log10",               1, Floats,   false, true)   \
  X(Sin,          "sin",                 1, Floats,   false, true)   \
  X(Cos,          "cos",                 1, Floats,   false, true)   \
  X(Tan,          "tan",                 1, Floats,   false, true)   \
  X(Asin,         "asin",                1, Floats,   false, true)   \
  X(Acos,         "acos",                1, Floats,   false, true)   \
  X(Atan,         "atan",                1, Floats,   false, true)   \
  X(Sinh,         "sinh",                1, Floats,   false, true)   \
  X(Cosh,         "cosh",                1, Floats,   false, true)   \
  X(Tanh,         "tanh",                1, Floats,   false, true)   \
  X(Asinh,        "asinh",               1, Floats,   false, true)   \
  X(Acosh,        "acosh",               1, Floats,   false, true)   \
  X(Atanh,        "atanh",               1, Floats,   false, true)   \
  X(Erf,          "erf",                 1, Floats,   false, true)   \
  X(Floor,        "floor",               1, Floats,   false, false)  \
  X(Ceil,         "ceil",                1, Floats,   false, false)  \
  X(Round,        "round",               1, Floats,   false, false)  \
  X(Trunc,        "trunc",               1, Floats,   false, false)  \
  X(IsNan,        "isnan",               1, Floats,   true,  false)  \
  X(IsInf,        "isinf",               1, Floats,   true,  false)  \
  X(IsFinite,     "isfinite",            1, Floats,   true,  false)  \
  X(SignBit,      "signbit",             1, Floats,   true,  false)  \
  X(Not,          "logical_not",         1, Truths,   true,  false)  \
  X(Invert,       "bitwise_invert",      1, Bits,     false, false)  \
  X(Add,          "add",                 2, Any,      false, false)  \
  X(Subtract,     "subtract",            2, Numbers,  false, false)  \
  X(Multiply,     "multiply",            2, Any,      false, false)  \
  X(Divide,       "divide",              2, Floats,   false, true)   \
  X(FloorDivide,  "floor_divide",        2, Numbers,  false, true)   \
  X(Remainder,    "remainder",           2, Numbers,  false, true)   \
  X(Pow,          "pow",                 2, Numbers,  false, true)   \
  X(Atan2,        "atan2",               2, Floats,   false, true)   \
  X(Hypot,        "hypot",               2, Floats,   false, true)   \
  X(CopySign,     "copysign",            2, Floats,   false, false)  \
  X(NextAfter,    "nextafter",           2, Floats,   false, false)  \
  X(Maximum,      "maximum",             2, Any,      false, false)  \
  X(Minimum,      "minimum",             2, Any,      false, false)  \
  X(Equal,        "equal",               2, Any,      true,  false)  \
  X(NotEqual,     "not_equal",           2, Any,      true,  false)  \
  X(Less,         "less",                2, Any,      true,  false)  \
  X(LessEqual,    "less_equal",          2, Any,      true,  false)  \
  X(Greater,      "greater",             2, Any,      true,  false)  \
  X(GreaterEqual, "greater_equal",       2, Any,      true,  false)  \
  X(And,          "logical_and",         2, Truths,   true,  false)  \
  X(Or,           "logical_or",          2, Truths,   true,  false)  \
  X(Xor,          "logical_xor",         2, Truths,   true,  false)  \
  X(BitAnd,       "bitwise_and",         2, Bits,     false, false)  \
  X(BitOr,        "bitwise_or",          2, Bits,     false, false)  \
  X(BitXor,       "bitwise_xor",         2, Bits,     false, false)  \
  X(ShiftLeft,    "bitwise_left_shift",  2, Integers, false, false)  \
  X(ShiftRight,   "bitwise_right_shift", 2, Integers, false, false)  \
  X(MultiplyHigh, "multiply_high",       2, Words,    false, false)  \
  X(Philox,       "philox",              3, Words,    false, true)   \
  X(Where,        "where",               3, Any,      false, false)
// clang-format on

enum class Op : std::uint8_t {
#define PHALANX_ROW(op, ...) op,
  PHALANX_OPERATIONS(PHALANX_ROW)
#undef PHALANX_ROW
};

struct OpInfo {
  std::string_view name;
  int arity;
  Takes takes;
  bool gives_bool;
  bool slow;  ///< Costs more than loading its result would.
};

inline constexpr OpInfo kOperations[] = {  // NOLINT(modernize-avoid-c-arrays): the table sets the length
#define PHALANX_ROW(op, name, arity, takes, gives_bool, slow) {name, arity, Takes::takes, gives_bool, slow},
    PHALANX_OPERATIONS(PHALANX_ROW)
#undef PHALANX_ROW
};

[[nodiscard]] constexpr const OpInfo& info(Op op) { return kOperations[static_cast<int>(op)]; }

/// Whether executors spell an operation for operands of this kind. They never meet complex ones.
[[nodiscard]] constexpr bool computes(Takes takes, Kind kind) {
  switch (takes) {
    case Takes::Any: return kind != Kind::Complex;
    case Takes::Numbers: return kind == Kind::Integer || kind == Kind::Floating;
    case Takes::Integers: return kind == Kind::Integer;
    case Takes::Bits: return kind < Kind::Floating;
    case Takes::Floats: return kind == Kind::Floating;
    case Takes::Words: return false;
    case Takes::Truths: break;
  }
  return kind == Kind::Bool;
}

/// NaN wins in the last four. The last two give the first position of the extreme, as int64.
enum class Reduction : std::uint8_t { Sum, Prod, Max, Min, ArgMax, ArgMin };

[[nodiscard]] std::string_view name(Reduction reduction);
[[nodiscard]] constexpr bool gives_position(Reduction reduction) { return reduction >= Reduction::ArgMax; }

/// The operation that joins two values.
[[nodiscard]] Op combiner(Reduction reduction);

/// The value that changes nothing when it is joined.
[[nodiscard]] Bits identity(Reduction reduction, DType dtype);

}  // namespace phalanx::core
