// The values of the kernel language, and arithmetic on them. They exist only while a kernel is traced.
//
// An operand is a Value, a Var, an element of a buffer, or a plain number. Two operands combine to the type
// that holds both, and an integer with a float gives the float's type; other pairs need `cast`. A plain
// number takes the type of the value that it meets, and keeps its C++ type if it meets none. Each operation
// means what it means for arrays.
#pragma once

#include <phalanx/detail/kernel_trace.hpp>

#pragma GCC visibility push(default)
namespace phalanx::kernels {

/// One number in each thread. It never changes, and may be used up to the end of the block that made it.
template <RealElement T>
class Value {
 public:
  template <detail::Gives<T> X>
  Value(X&& x) : token_(detail::Access::read_as<T>(x)) {}
  Value(const Value&) = default;
  /// Use a Var.
  Value& operator=(const Value&) = delete;

 private:
  friend struct detail::Access;
  explicit Value(detail::Token token) : token_(token) {}
  [[nodiscard]] detail::Token read() const { return token_; }

  detail::Token token_;
};

template <class X>
Value(X&&) -> Value<detail::ElementOf<X>>;

using Bool = Value<bool>;
using Int = Value<std::int32_t>;
using Float = Value<float>;

/// A variable of each thread. Assignments inside branches and loops are seen after them.
template <RealElement T>
class Var {
 public:
  /// Holds zero.
  Var() : token_(detail::make_variable(detail::constant(dtype_of<T>, 0))) {}
  template <detail::Gives<T> X>
  Var(X&& x) : token_(detail::make_variable(detail::Access::read_as<T>(x))) {}
  Var(const Var& other) : token_(detail::make_variable(other.read())) {}

  template <detail::Gives<T> X>
  Var& operator=(X&& x) {
    detail::write_variable(token_, detail::Access::read_as<T>(x));
    return *this;
  }
  Var& operator=(const Var& other) {
    detail::write_variable(token_, other.read());
    return *this;
  }

 private:
  friend struct detail::Access;
  [[nodiscard]] detail::Token read() const { return detail::read_variable(token_); }

  detail::Token token_;
};

template <class X>
Var(X&&) -> Var<detail::ElementOf<X>>;

namespace detail {

template <class T>
using Same = T;
template <class T>
using AsFloat = std::conditional_t<Floating<T>, T, float>;
template <class>
using AsBool = bool;

/// As Common, for three operands.
template <class A, class B, class C>
using CommonOfThree =
    Common<std::conditional_t<Number<A> && Number<B>, Common<A, B>, Value<Common<A, B>>>, C>;

template <class T>
Value<T> value(Token token) {
  return Access::make<Value<T>>(token);
}

template <class Result, class T, class... X>
Value<Result> compute(std::string_view operation, const X&... x) {
  return value<Result>(apply(operation, dtype_of<Result>, {Access::read_as<T>(x)...}));
}

}  // namespace detail

// The last two columns give the types of the result and of the operands, from the type that these combine to.
#define PHALANX_UNARY(function, operation, Result, Operands)                      \
  template <detail::Traced X, class T = detail::ElementOf<X>>                     \
  [[nodiscard]] Value<detail::Result<T>> function(X&& x) {                        \
    return detail::compute<detail::Result<T>, detail::Operands<T>>(operation, x); \
  }
#define PHALANX_ROUNDING(function)                            \
  template <detail::Traced X, class T = detail::ElementOf<X>> \
  [[nodiscard]] Value<T> function(X&& x) {                    \
    if constexpr (detail::Floating<T>) {                      \
      return detail::compute<T, T>(#function, x);             \
    } else {                                                  \
      return detail::value<T>(detail::Access::read_as<T>(x)); \
    }                                                         \
  }
#define PHALANX_BINARY(function, operation, Result, Operands)                        \
  template <class A, class B, class T = detail::Common<A, B>>                        \
    requires detail::Traced<A> || detail::Traced<B>                                  \
  [[nodiscard]] Value<detail::Result<T>> function(A&& a, B&& b) {                    \
    return detail::compute<detail::Result<T>, detail::Operands<T>>(operation, a, b); \
  }
#define PHALANX_OPERATOR(symbol, operation)                                                            \
  PHALANX_BINARY(operator symbol, operation, Same, Same)                                               \
  template <detail::Traced A, detail::Gives<detail::ElementOf<A>> B>                                   \
  void operator symbol##=(A&& a, B&& b) {                                                              \
    std::forward<A>(a) = detail::compute<detail::ElementOf<A>, detail::ElementOf<A>>(operation, a, b); \
  }

PHALANX_OPERATOR(+, "add")
PHALANX_OPERATOR(-, "subtract")
PHALANX_OPERATOR(*, "multiply")
/// Integers give an integer, rounded down.
PHALANX_OPERATOR(/, (detail::Integer<detail::Common<A, B>> ? "floor_divide" : "divide"))
/// Has the sign of the divisor.
PHALANX_OPERATOR(%, "remainder")
/// Conditions join with these three. There is no `&&` or `||`, since both sides would run.
PHALANX_OPERATOR(&, "bitwise_and")
PHALANX_OPERATOR(|, "bitwise_or")
PHALANX_OPERATOR(^, "bitwise_xor")
PHALANX_OPERATOR(<<, "bitwise_left_shift")
PHALANX_OPERATOR(>>, "bitwise_right_shift")

PHALANX_BINARY(operator==, "equal", AsBool, Same)
PHALANX_BINARY(operator!=, "not_equal", AsBool, Same)
PHALANX_BINARY(operator<, "less", AsBool, Same)
PHALANX_BINARY(operator<=, "less_equal", AsBool, Same)
PHALANX_BINARY(operator>, "greater", AsBool, Same)
PHALANX_BINARY(operator>=, "greater_equal", AsBool, Same)
PHALANX_BINARY(floor_divide, "floor_divide", Same, Same)
PHALANX_BINARY(minimum, "minimum", Same, Same)
PHALANX_BINARY(maximum, "maximum", Same, Same)
PHALANX_BINARY(pow, "pow", Same, Same)
PHALANX_BINARY(atan2, "atan2", AsFloat, AsFloat)
PHALANX_BINARY(hypot, "hypot", AsFloat, AsFloat)
PHALANX_BINARY(copysign, "copysign", AsFloat, AsFloat)
PHALANX_BINARY(nextafter, "nextafter", AsFloat, AsFloat)

PHALANX_UNARY(operator-, "negative", Same, Same)
PHALANX_UNARY(operator~, "bitwise_invert", Same, Same)
PHALANX_UNARY(operator!, "logical_not", AsBool, AsBool)
PHALANX_UNARY(abs, "abs", Same, Same)
PHALANX_UNARY(sign, "sign", Same, Same)
PHALANX_UNARY(sqrt, "sqrt", AsFloat, AsFloat)
PHALANX_UNARY(exp, "exp", AsFloat, AsFloat)
PHALANX_UNARY(expm1, "expm1", AsFloat, AsFloat)
PHALANX_UNARY(log, "log", AsFloat, AsFloat)
PHALANX_UNARY(log1p, "log1p", AsFloat, AsFloat)
PHALANX_UNARY(log2, "log2", AsFloat, AsFloat)
PHALANX_UNARY(log10, "log10", AsFloat, AsFloat)
PHALANX_UNARY(sin, "sin", AsFloat, AsFloat)
PHALANX_UNARY(cos, "cos", AsFloat, AsFloat)
PHALANX_UNARY(tan, "tan", AsFloat, AsFloat)
PHALANX_UNARY(asin, "asin", AsFloat, AsFloat)
PHALANX_UNARY(acos, "acos", AsFloat, AsFloat)
PHALANX_UNARY(atan, "atan", AsFloat, AsFloat)
PHALANX_UNARY(sinh, "sinh", AsFloat, AsFloat)
PHALANX_UNARY(cosh, "cosh", AsFloat, AsFloat)
PHALANX_UNARY(tanh, "tanh", AsFloat, AsFloat)
PHALANX_UNARY(asinh, "asinh", AsFloat, AsFloat)
PHALANX_UNARY(acosh, "acosh", AsFloat, AsFloat)
PHALANX_UNARY(atanh, "atanh", AsFloat, AsFloat)
PHALANX_UNARY(erf, "erf", AsFloat, AsFloat)
PHALANX_UNARY(isnan, "isnan", AsBool, AsFloat)
PHALANX_UNARY(isinf, "isinf", AsBool, AsFloat)
PHALANX_UNARY(isfinite, "isfinite", AsBool, AsFloat)
PHALANX_UNARY(signbit, "signbit", AsBool, AsFloat)

PHALANX_ROUNDING(floor)
PHALANX_ROUNDING(ceil)
PHALANX_ROUNDING(round)
PHALANX_ROUNDING(trunc)

#undef PHALANX_ROUNDING
#undef PHALANX_OPERATOR
#undef PHALANX_BINARY
#undef PHALANX_UNARY

/// As `astype`: a float saturates as an integer, and NaN gives 0.
template <RealElement To, detail::Traced X>
[[nodiscard]] Value<To> cast(X&& x) {
  return detail::value<To>(detail::Access::read_as<To>(x));
}

/// The same bits, as another type of their size.
template <RealElement To, detail::Traced X, class From = detail::ElementOf<X>>
  requires(sizeof(To) == sizeof(From) && !std::same_as<To, bool> && !std::same_as<From, bool>)
[[nodiscard]] Value<To> bit_cast(X&& x) {
  return detail::compute<To, From>("bit_cast", x);
}

/// `a` where `condition` holds, else `b`. Both are computed.
template <class A, class B, class T = detail::Common<A, B>>
[[nodiscard]] Value<T> where(const Bool& condition, A&& a, B&& b) {
  using detail::Access;
  return detail::value<T>(
      detail::apply("where", dtype_of<T>,
                    {Access::read_as<bool>(condition), Access::read_as<T>(a), Access::read_as<T>(b)}));
}

template <detail::Traced X, class T = detail::ElementOf<X>>
[[nodiscard]] Value<T> clip(X&& x, const Value<detail::ElementOf<X>>& low,
                            const Value<detail::ElementOf<X>>& high) {
  return minimum(maximum(std::forward<X>(x), low), high);
}

/// `a * b + c`, which a device may round once. The operators are never joined like that.
template <class A, class B, class C, detail::Floating T = detail::CommonOfThree<A, B, C>>
  requires detail::Traced<A> || detail::Traced<B> || detail::Traced<C>
[[nodiscard]] Value<T> fma(A&& a, B&& b, C&& c) {
  return detail::compute<T, T>("fma", a, b, c);
}

}  // namespace phalanx::kernels
#pragma GCC visibility pop
