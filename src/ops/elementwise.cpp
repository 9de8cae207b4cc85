#include <phalanx/elementwise.hpp>

#include <array>
#include <cmath>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/errors.hpp>

#include "core/shapes.hpp"
#include "ops/operands.hpp"

namespace phalanx {
namespace {

using core::Op;
using core::Takes;

/// The dtype that an operation computes in, for operands of `dtype`.
DType working_dtype(std::string_view name, Takes takes, DType dtype) {
  if (core::computes(takes, core::kind_of(dtype))) return dtype;
  if (takes == Takes::Floats) return DType::Float32;
  if (takes == Takes::Truths) return DType::Bool;
  throw TypeError(fmt::format("{} is not defined for {}; cast with astype", name, to_string(dtype)));
}

/// Checks the devices, and gives the shape that the arrays among `operands` broadcast to.
Shape common_shape(std::string_view name, std::initializer_list<const Array*> operands) {
  const Array* first = nullptr;
  Shape shape;
  for (const Array* array : operands) {
    if (array == nullptr) continue;
    if (first == nullptr) {
      first = array;
      shape = array->shape();
    }
    ops::check_same_device(name, *first, *array);
    if (array->shape() != shape) shape = core::broadcast(name, shape, array->shape());
  }
  if (first == nullptr) throw TypeError(fmt::format("{}: at least one operand must be an array", name));
  return shape;
}

Array unary(Op op, const Array& x) {
  const core::OpInfo& info = core::info(op);
  const exec::Input input{working_dtype(info.name, info.takes, x.dtype()), &x};
  return exec::apply(op, info.gives_bool ? DType::Bool : input.dtype, x.shape(), std::span(&input, 1));
}

Array binary_in(DType dtype, Op op, const Operand& a, const Operand& b) {
  const core::OpInfo& info = core::info(op);
  const Shape shape = common_shape(info.name, {a.array(), b.array()});
  dtype = working_dtype(info.name, info.takes, dtype);
  const std::array inputs{ops::as_input(a, dtype), ops::as_input(b, dtype)};
  return exec::apply(op, info.gives_bool ? DType::Bool : dtype, shape, inputs);
}

/// Whether these are arrays of uint64 and of a signed integer, which no dtype holds together.
bool clash(const Operand& a, const Operand& b) {
  return a.array() != nullptr && b.array() != nullptr &&
         !core::promoted(a.array()->dtype(), b.array()->dtype());
}

Array binary(Op op, const Operand& a, const Operand& b) {
  const core::OpInfo& info = core::info(op);
  const bool leaves_integers = info.takes == Takes::Floats || info.takes == Takes::Truths;
  return binary_in(leaves_integers && clash(a, b) ? DType::Int64 : ops::common_dtype(info.name, a, b), op, a,
                   b);
}

/// The comparison that says the same with its operands swapped.
Op mirrored(Op op) {
  switch (op) {
    case Op::Less: return Op::Greater;
    case Op::LessEqual: return Op::GreaterEqual;
    case Op::Greater: return Op::Less;
    case Op::GreaterEqual: return Op::LessEqual;
    default: return op;
  }
}

bool holds_when_less(Op op) { return op == Op::Less || op == Op::LessEqual || op == Op::NotEqual; }

Array compare_with_number(Op op, const Array& x, Scalar number) {
  const DType dtype = x.dtype() == DType::Bool ? DType::Int32 : x.dtype();
  // The answer depends on `x` even when it is known, so that an index error in `x` is not lost.
  const auto always = [&](bool answer) { return binary_in(dtype, answer ? Op::Equal : Op::NotEqual, x, x); };
  const auto value = number.as<double>();
  if (std::isnan(value)) return always(op == Op::NotEqual);
  const Scalar whole = number.is_floating() ? std::floor(value) : number;
  if (!core::fits(whole, dtype)) return always(holds_when_less(value > 0 ? op : mirrored(op)));
  if (whole.as<double>() == value) return binary_in(dtype, op, x, whole);
  if (op == Op::Equal || op == Op::NotEqual) return always(op == Op::NotEqual);
  return binary_in(dtype, holds_when_less(op) ? Op::LessEqual : Op::Greater, x, whole);
}

/// Integers are compared with each other and with plain numbers by value, also where no dtype holds both.
Array compare(Op op, const Operand& a, const Operand& b) {
  if (clash(a, b)) {
    const Array as_unsigned = binary_in(DType::UInt64, op, a, b);
    return a.array()->dtype() == DType::UInt64 ? where(b < 0, holds_when_less(mirrored(op)), as_unsigned)
                                               : where(a < 0, holds_when_less(op), as_unsigned);
  }
  const Array* array = a.array() != nullptr ? a.array() : b.array();
  const Scalar* number = a.scalar() != nullptr ? a.scalar() : b.scalar();
  if (array == nullptr || number == nullptr || number->is_bool() || core::is_floating(array->dtype()))
    return binary(op, a, b);
  return compare_with_number(array == a.array() ? op : mirrored(op), *array, *number);
}

Array rounding(Op op, const Array& x) { return core::is_floating(x.dtype()) ? unary(op, x) : copy(x); }

}  // namespace

Array abs(const Array& x) { return unary(Op::Abs, x); }
Array negative(const Array& x) { return unary(Op::Negative, x); }
Array positive(const Array& x) { return ops::cast(x, working_dtype("positive", Takes::Numbers, x.dtype())); }
Array sign(const Array& x) { return unary(Op::Sign, x); }
Array square(const Array& x) {
  return binary_in(working_dtype("square", Takes::Numbers, x.dtype()), Op::Multiply, x, x);
}
Array reciprocal(const Array& x) { return divide(1, x); }
Array sqrt(const Array& x) { return unary(Op::Sqrt, x); }
Array exp(const Array& x) { return unary(Op::Exp, x); }
Array expm1(const Array& x) { return unary(Op::Expm1, x); }
Array log(const Array& x) { return unary(Op::Log, x); }
Array log1p(const Array& x) { return unary(Op::Log1p, x); }
Array log2(const Array& x) { return unary(Op::Log2, x); }
Array log10(const Array& x) { return unary(Op::Log10, x); }
Array sin(const Array& x) { return unary(Op::Sin, x); }
Array cos(const Array& x) { return unary(Op::Cos, x); }
Array tan(const Array& x) { return unary(Op::Tan, x); }
Array asin(const Array& x) { return unary(Op::Asin, x); }
Array acos(const Array& x) { return unary(Op::Acos, x); }
Array atan(const Array& x) { return unary(Op::Atan, x); }
Array sinh(const Array& x) { return unary(Op::Sinh, x); }
Array cosh(const Array& x) { return unary(Op::Cosh, x); }
Array tanh(const Array& x) { return unary(Op::Tanh, x); }
Array erf(const Array& x) { return unary(Op::Erf, x); }
Array floor(const Array& x) { return rounding(Op::Floor, x); }
Array ceil(const Array& x) { return rounding(Op::Ceil, x); }
Array round(const Array& x) { return rounding(Op::Round, x); }
Array trunc(const Array& x) { return rounding(Op::Trunc, x); }
Array isnan(const Array& x) { return unary(Op::IsNan, x); }
Array isinf(const Array& x) { return unary(Op::IsInf, x); }
Array isfinite(const Array& x) { return unary(Op::IsFinite, x); }
Array logical_not(const Array& x) { return unary(Op::Not, x); }
Array bitwise_invert(const Array& x) { return unary(Op::Invert, x); }

Array add(const Operand& a, const Operand& b) { return binary(Op::Add, a, b); }
Array subtract(const Operand& a, const Operand& b) { return binary(Op::Subtract, a, b); }
Array multiply(const Operand& a, const Operand& b) { return binary(Op::Multiply, a, b); }
Array divide(const Operand& a, const Operand& b) { return binary(Op::Divide, a, b); }
Array floor_divide(const Operand& a, const Operand& b) { return binary(Op::FloorDivide, a, b); }
Array remainder(const Operand& a, const Operand& b) { return binary(Op::Remainder, a, b); }
Array atan2(const Operand& a, const Operand& b) { return binary(Op::Atan2, a, b); }
Array maximum(const Operand& a, const Operand& b) { return binary(Op::Maximum, a, b); }
Array minimum(const Operand& a, const Operand& b) { return binary(Op::Minimum, a, b); }
Array equal(const Operand& a, const Operand& b) { return compare(Op::Equal, a, b); }
Array not_equal(const Operand& a, const Operand& b) { return compare(Op::NotEqual, a, b); }
Array less(const Operand& a, const Operand& b) { return compare(Op::Less, a, b); }
Array less_equal(const Operand& a, const Operand& b) { return compare(Op::LessEqual, a, b); }
Array greater(const Operand& a, const Operand& b) { return compare(Op::Greater, a, b); }
Array greater_equal(const Operand& a, const Operand& b) { return compare(Op::GreaterEqual, a, b); }
Array logical_and(const Operand& a, const Operand& b) { return binary(Op::And, a, b); }
Array logical_or(const Operand& a, const Operand& b) { return binary(Op::Or, a, b); }
Array logical_xor(const Operand& a, const Operand& b) { return binary(Op::Xor, a, b); }
Array bitwise_and(const Operand& a, const Operand& b) { return binary(Op::BitAnd, a, b); }
Array bitwise_or(const Operand& a, const Operand& b) { return binary(Op::BitOr, a, b); }
Array bitwise_xor(const Operand& a, const Operand& b) { return binary(Op::BitXor, a, b); }
Array bitwise_left_shift(const Operand& a, const Operand& b) { return binary(Op::ShiftLeft, a, b); }
Array bitwise_right_shift(const Operand& a, const Operand& b) { return binary(Op::ShiftRight, a, b); }

Array pow(const Operand& a, const Operand& b) {
  if (a.array() == nullptr || b.scalar() == nullptr) return binary(Op::Pow, a, b);
  const DType dtype = working_dtype("pow", Takes::Numbers, ops::common_dtype("pow", a, b));
  const auto exponent = b.scalar()->as<double>();
  if (core::is_integer(dtype) && exponent < 0) {
    throw ValueError("pow: an integer cannot be raised to a negative integer power; cast it to a float");
  }
  // The general power costs dozens of instructions. NumPy takes the same short cut for 2 and 0.5.
  if (exponent == 2) return binary_in(dtype, Op::Multiply, a, a);
  if (exponent == 3) {
    const Array base = astype(*a.array(), core::widened(dtype), false);
    return astype(base * base * base, dtype, false);
  }
  if (exponent == 0.5) return sqrt(*a.array());
  return binary(Op::Pow, a, b);
}

Array where(const Array& condition, const Operand& a, const Operand& b) {
  const Shape shape = common_shape("where", {&condition, a.array(), b.array()});
  const DType dtype = ops::common_dtype("where", a, b);
  const std::array inputs{exec::Input{DType::Bool, &condition}, ops::as_input(a, dtype),
                          ops::as_input(b, dtype)};
  return exec::apply(Op::Where, dtype, shape, inputs);
}

Array clip(const Array& x, const std::optional<Operand>& min, const std::optional<Operand>& max) {
  Array result = x;
  for (const auto& [op, bound] : {std::pair{Op::Maximum, &min}, std::pair{Op::Minimum, &max}}) {
    if (!*bound) continue;
    const Operand& limit = bound->value();
    (void)common_shape("clip", {&result, limit.array()});
    // A bound past the range of an integer dtype cuts nothing off.
    const Scalar* number = limit.scalar();
    if (number != nullptr && !core::fits(*number, x.dtype()) &&
        (op == Op::Maximum ? number->as<double>() < 0 : number->as<double>() > 0)) {
      continue;
    }
    const bool wider =
        limit.array() != nullptr && core::kind_of(limit.array()->dtype()) == core::kind_of(x.dtype());
    result = binary_in(wider ? ops::common_dtype("clip", result, limit) : result.dtype(), op, result, limit);
  }
  return ops::cast(result, x.dtype());
}

void update(const Array& x, Array (*op)(const Operand&, const Operand&), const Operand& value) {
  Array result = op(x, value);
  if (core::kind_of(result.dtype()) > core::kind_of(x.dtype())) {
    throw TypeError(
        fmt::format("an in-place operation cannot store its {} result in an array of {}; cast one of them",
                    to_string(result.dtype()), to_string(x.dtype())));
  }
  core::check_broadcasts_to("in-place operation", result.shape(), x.shape());
  result = astype(result, x.dtype(), false);
  x.assign(result);
}

}  // namespace phalanx
