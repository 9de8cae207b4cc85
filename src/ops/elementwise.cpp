#include <phalanx/elementwise.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/errors.hpp>

#include "core/shapes.hpp"
#include "kernel/complex/formulas.hpp"
#include "ops/complex.hpp"
#include "ops/operands.hpp"

namespace phalanx {
namespace {

using core::Op;
using core::Takes;

/// The dtype that an operation computes in, for operands of `dtype`.
DType working_dtype(std::string_view name, Takes takes, DType dtype) {
  if (core::computes(takes, core::kind_of(dtype))) return dtype;
  if (takes == Takes::Truths) return DType::Bool;
  if (core::is_complex(dtype)) {
    throw TypeError(
        fmt::format("{} is not defined for {}; take real, imag or abs first", name, to_string(dtype)));
  }
  if (takes == Takes::Floats) return DType::Float32;
  throw TypeError(fmt::format("{} is not defined for {}; cast with astype", name, to_string(dtype)));
}

DType working_dtype(Op op, DType dtype) {
  if (core::is_complex(dtype) && (exec::works_part_by_part(op) || kernel::complex::has_formula(op)))
    return dtype;
  return working_dtype(core::info(op).name, core::info(op).takes, dtype);
}

/// Refuses bool.
DType number_dtype(std::string_view name, DType dtype) {
  return core::is_complex(dtype) ? dtype : working_dtype(name, Takes::Numbers, dtype);
}

bool is_complex(const Operand& x) {
  return x.array() != nullptr ? core::is_complex(x.array()->dtype()) : x.scalar()->is_complex();
}

/// Checks the devices, and gives the shape that the arrays among `operands` broadcast to.
Shape common_shape(std::string_view name, std::initializer_list<const Array*> operands) {
  const auto* next = std::ranges::find_if(operands, std::identity{});
  if (next == operands.end()) throw TypeError(fmt::format("{}: at least one operand must be an array", name));
  const Array& first = **next;
  Shape shape = first.shape();
  for (const Array* array : std::span(next + 1, operands.end())) {
    if (array == nullptr) continue;
    ops::check_same_device(name, first, *array);
    if (const Shape& other = array->shape(); other != shape) shape = core::broadcast(name, shape, other);
  }
  return shape;
}

Array unary(Op op, const Array& x) {
  const core::OpInfo& info = core::info(op);
  const exec::Input input{working_dtype(op, x.dtype()), &x};
  return exec::apply(op, info.gives_bool ? DType::Bool : input.dtype, x.shape(), std::span(&input, 1));
}

Array binary_in(DType dtype, Op op, const Operand& a, const Operand& b) {
  const core::OpInfo& info = core::info(op);
  const Shape shape = common_shape(info.name, {a.array(), b.array()});
  dtype = working_dtype(op, dtype);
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

/// The real and the imaginary part.
std::array<Operand, 2> parts(const Operand& x) {
  if (x.array() != nullptr) return {real(*x.array()), is_complex(x) ? Operand(imag(*x.array())) : Operand(0)};
  const auto value = x.scalar()->as<std::complex<double>>();
  return {value.real(), value.imag()};
}

/// A real operand has no imaginary part, not even a zero, which would lose signs and turn infinities into
/// NaN.
Array arithmetic(Op op, const Operand& a, const Operand& b) {
  if (is_complex(a) == is_complex(b) || (op == Op::Divide && is_complex(b))) return binary(op, a, b);
  const std::string_view name = core::info(op).name;
  (void)common_shape(name, {a.array(), b.array()});
  const DType dtype = core::real_dtype(ops::common_dtype(name, a, b));
  const auto [re, im] = parts(is_complex(a) ? a : b);
  const auto with = [&](const Operand& part) {
    return is_complex(a) ? binary_in(dtype, op, part, b) : binary_in(dtype, op, a, part);
  };
  if (op == Op::Multiply || op == Op::Divide) return ops::make_complex(with(re), with(im));
  if (op == Op::Add || is_complex(a)) return ops::make_complex(with(re), im);
  return ops::make_complex(with(re),
                           im.array() != nullptr ? Operand(-*im.array()) : -im.scalar()->as<double>());
}

Array compare_complex(Op op, const Operand& a, const Operand& b) {
  const std::string_view name = core::info(op).name;
  (void)common_shape(name, {a.array(), b.array()});
  const DType dtype = ops::common_dtype(name, a, b);
  const auto typed = [&](const Operand& x) {
    return x.array() != nullptr ? astype(*x.array(), dtype, false) : x;
  };
  const auto left = parts(typed(a));
  const auto right = parts(typed(b));
  return binary(op == Op::Equal ? Op::And : Op::Or, binary(op, left[0], right[0]),
                binary(op, left[1], right[1]));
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
  if (is_complex(a) || is_complex(b))
    return op == Op::Equal || op == Op::NotEqual ? compare_complex(op, a, b) : binary(op, a, b);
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

Array rounding(Op op, const Array& x) { return core::is_inexact(x.dtype()) ? unary(op, x) : copy(x); }

/// Unlike a logarithm and an exponential, this is exact where the products are. `exponent` is positive.
Array by_squaring(const Array& base, unsigned exponent) {
  if (exponent == 1) return copy(base);
  const Array even = square(by_squaring(base, exponent / 2));
  return exponent % 2 == 0 ? even : even * base;
}

/// For a complex number, `join` combines the answers for its parts.
Array classify(Op op, Op join, const Array& x) {
  return is_complex(x) ? binary(join, unary(op, real(x)), unary(op, imag(x))) : unary(op, x);
}

/// The operands of a function of real floats that is made of several operations, in the dtype that it is
/// computed in, and the dtype of its result.
struct Widened {
  Array a;
  Array b;
  DType result;
};

Widened widen(std::string_view name, const Operand& a, const Operand& b) {
  (void)common_shape(name, {a.array(), b.array()});
  const DType dtype =
      working_dtype(name, Takes::Floats, clash(a, b) ? DType::Int64 : ops::common_dtype(name, a, b));
  const Device device = (a.array() != nullptr ? a : b).array()->device();
  const auto wide = [&](const Operand& x) {
    const Array typed =
        x.array() != nullptr ? astype(*x.array(), dtype, false) : full({}, *x.scalar(), dtype, device);
    return astype(typed, core::widened(dtype), false);
  };
  return {wide(a), wide(b), dtype};
}

/// The neighbour of a half is not that of the float32 that it is computed as.
Array next_half(const Array& from, const Array& to, DType half) {
  const bool is_short = half == DType::Float16;
  // Small values are scaled up, so that no gap is subnormal, which a device may flush.
  const Array scale = where(abs(from) < 1, 0x1p32, 1.0);
  const Array start = from * scale;
  // Five eighths to five quarters of the gap above `from`, so that the sum rounds to a neighbour, also where
  // the gap below is half as wide.
  const Array gap = maximum(abs(start) * (is_short ? 0x1.4p-11 : 0x1.4p-8),
                            is_short ? Operand(0x1p-24 * scale) : Operand(0x1p-101));
  const double largest = is_short ? 0x1.ffcp15 : 0x1.fep127;
  const Array next =
      where(isinf(from), copysign(largest, from), (start + where(to > from, gap, -gap)) / scale);
  const Array signed_next = where(next == 0, copysign(0, from), next);
  return astype(where((from == to) | isnan(to), to, signed_next), half, false);
}

}  // namespace

Array abs(const Array& x) { return is_complex(x) ? hypot(real(x), imag(x)) : unary(Op::Abs, x); }
Array negative(const Array& x) { return unary(Op::Negative, x); }
Array positive(const Array& x) { return ops::cast(x, number_dtype("positive", x.dtype())); }
Array sign(const Array& x) { return unary(Op::Sign, x); }
Array square(const Array& x) { return binary_in(number_dtype("square", x.dtype()), Op::Multiply, x, x); }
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
Array asinh(const Array& x) { return unary(Op::Asinh, x); }
Array acosh(const Array& x) { return unary(Op::Acosh, x); }
Array atanh(const Array& x) { return unary(Op::Atanh, x); }
Array erf(const Array& x) { return unary(Op::Erf, x); }
Array floor(const Array& x) { return rounding(Op::Floor, x); }
Array ceil(const Array& x) { return rounding(Op::Ceil, x); }
Array round(const Array& x) { return rounding(Op::Round, x); }
Array trunc(const Array& x) { return rounding(Op::Trunc, x); }
Array isnan(const Array& x) { return classify(Op::IsNan, Op::Or, x); }
Array isinf(const Array& x) { return classify(Op::IsInf, Op::Or, x); }
Array isfinite(const Array& x) { return classify(Op::IsFinite, Op::And, x); }
Array signbit(const Array& x) { return unary(Op::SignBit, x); }
Array logical_not(const Array& x) { return unary(Op::Not, x); }
Array bitwise_invert(const Array& x) { return unary(Op::Invert, x); }

Array real(const Array& x) { return is_complex(x) ? exec::part_of(x, 0) : x; }
Array imag(const Array& x) { return is_complex(x) ? exec::part_of(x, 1) : zeros_like(x); }
Array conj(const Array& x) { return is_complex(x) ? ops::make_complex(real(x), -imag(x)) : copy(x); }

Array add(const Operand& a, const Operand& b) { return arithmetic(Op::Add, a, b); }
Array subtract(const Operand& a, const Operand& b) { return arithmetic(Op::Subtract, a, b); }
Array multiply(const Operand& a, const Operand& b) { return arithmetic(Op::Multiply, a, b); }
Array divide(const Operand& a, const Operand& b) { return arithmetic(Op::Divide, a, b); }
Array floor_divide(const Operand& a, const Operand& b) { return binary(Op::FloorDivide, a, b); }
Array remainder(const Operand& a, const Operand& b) { return binary(Op::Remainder, a, b); }
Array atan2(const Operand& a, const Operand& b) { return binary(Op::Atan2, a, b); }
Array hypot(const Operand& a, const Operand& b) { return binary(Op::Hypot, a, b); }
Array copysign(const Operand& a, const Operand& b) { return binary(Op::CopySign, a, b); }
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

Array logaddexp(const Operand& a, const Operand& b) {
  const auto [x, y, dtype] = widen("logaddexp", a, b);
  // Equal infinities have no difference.
  const Array rest = where(x == y, std::numbers::ln2, log1p(exp(-abs(x - y))));
  return astype(maximum(x, y) + rest, dtype, false);
}

Array nextafter(const Operand& a, const Operand& b) {
  const auto [from, to, dtype] = widen("nextafter", a, b);
  return core::is_narrow(dtype) ? next_half(from, to, dtype) : binary(Op::NextAfter, from, to);
}

Array pow(const Operand& a, const Operand& b) {
  if (a.array() == nullptr || b.scalar() == nullptr || is_complex(b)) return binary(Op::Pow, a, b);
  const DType dtype = number_dtype("pow", ops::common_dtype("pow", a, b));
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
  if (core::is_complex(dtype) && exponent == std::trunc(exponent) && exponent != 0 &&
      std::abs(exponent) < 100) {
    const Array power = by_squaring(*a.array(), static_cast<unsigned>(std::abs(exponent)));
    return exponent < 0 ? reciprocal(power) : power;
  }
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
  (void)working_dtype("clip", Takes::Any, x.dtype());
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
  const Array result = op(x, value);
  if (core::kind_of(result.dtype()) > core::kind_of(x.dtype())) {
    throw TypeError(
        fmt::format("an in-place operation cannot store its {} result in an array of {}; cast one of them",
                    to_string(result.dtype()), to_string(x.dtype())));
  }
  core::check_broadcasts_to("in-place operation", result.shape(), x.shape());
  x.assign(result.dtype() == x.dtype() ? result : astype(result, x.dtype(), false));
}

}  // namespace phalanx
