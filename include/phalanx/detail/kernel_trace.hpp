// What the templates of the kernel language call while a kernel is traced. Nothing here is for users.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string_view>
#include <type_traits>
#include <utility>

#include <phalanx/dtype.hpp>

#pragma GCC visibility push(default)
namespace phalanx::kernels {

template <RealElement T>
class Value;
template <RealElement T>
class Var;
template <RealElement T>
class Place;

}  // namespace phalanx::kernels

namespace phalanx::kernels::detail {

/// Names a value, a variable or a buffer, and the block of the trace that it was made in.
struct Token {
  std::uint32_t trace = 0;
  std::uint32_t block = 0;
  int id = 0;
};

Token constant(DType dtype, Scalar number);
Token scalar_argument(DType dtype);
/// `operation` is the name of an array function, "fma", or "bit_cast".
Token apply(std::string_view operation, DType result, std::initializer_list<Token> operands);
Token convert(Token value, DType dtype);

Token make_variable(Token initial);
Token read_variable(Token variable);
void write_variable(Token variable, Token value);

Token buffer_argument(DType dtype, bool written);
Token make_shared_array(DType dtype, std::int64_t size);
Token buffer_size(Token buffer);
Token load(Token buffer, Token index);
void store(Token buffer, Token index, Token value);
Token atomic(std::string_view operation, Token buffer, Token index, std::initializer_list<Token> operands);

void count(Token begin, Token end, Token step, const std::function<void(Token)>& body);

Token shuffle(Token value, Token lane);
Token subgroup_reduce(std::string_view operation, Token value);
Token subgroup_scan(Token value);

template <class X>
struct Tracing {};
template <RealElement T>
struct Tracing<Value<T>> : std::type_identity<T> {};
template <RealElement T>
struct Tracing<Var<T>> : std::type_identity<T> {};
template <RealElement T>
struct Tracing<Place<T>> : std::type_identity<T> {};

template <class X>
inline constexpr bool kNamedPlace = false;
template <RealElement T>
inline constexpr bool kNamedPlace<Place<T>&> = true;
template <RealElement T>
inline constexpr bool kNamedPlace<const Place<T>&> = true;

/// A value, a variable, or an element of a buffer at the place where it is indexed.
template <class X>
concept Traced = requires { typename Tracing<std::remove_cvref_t<X>>::type; } && !kNamedPlace<X>;
template <class X>
concept Number = std::is_arithmetic_v<std::remove_cvref_t<X>>;

template <class X>
struct ElementType {};
template <Traced X>
struct ElementType<X> : std::type_identity<typename Tracing<std::remove_cvref_t<X>>::type> {};
template <Number X>
struct ElementType<X> {
  using Plain = std::remove_cvref_t<X>;
  using type = std::conditional_t<RealElement<Plain>, Plain,
                                  std::conditional_t<std::integral<Plain>, std::int64_t, double>>;
};
template <class X>
using ElementOf = typename ElementType<X>::type;

template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool>;
template <class T>
concept Floating = !std::integral<T>;

/// Whether `X` becomes a `T` without a cast.
template <class X, class T, class From = ElementOf<X>>
concept Gives =
    dtype_of<From> == dtype_of<T> || (Integer<From> && Floating<T>) ||
    (Floating<From> && Floating<T> && (Number<X> || sizeof(From) < sizeof(T))) ||
    (Integer<From> && Integer<T> &&
     (Number<X> || (sizeof(From) < sizeof(T) && (std::is_signed_v<T> || !std::is_signed_v<From>))));

template <class A, class B>
auto combine() {
  if constexpr (Number<A> && Number<B>) {
    return std::common_type_t<ElementOf<A>, ElementOf<B>>();
  } else if constexpr (Traced<A> && Gives<B, ElementOf<A>>) {
    return ElementOf<A>();
  } else if constexpr (Traced<B> && Gives<A, ElementOf<B>>) {
    return ElementOf<B>();
  } else {
    return float();
  }
}

/// The type that two operands combine to. A number takes the type of a traced operand, but a floating one
/// makes a float of an integer. Two numbers combine as in C++.
template <class A, class B>
  requires Gives<A, ElementOf<B>> || Gives<B, ElementOf<A>>
using Common = decltype(combine<A, B>());

struct Access {
  template <class X>
  static X make(Token token) {
    return X(token);
  }

  template <class T, class X>
  static Token read_as(const X& x) {
    if constexpr (Number<X>) {
      return constant(dtype_of<T>, x);
    } else {
      return convert(x.read(), dtype_of<T>);
    }
  }

  template <class Place>
  static Token update(std::string_view operation, const Place& place, std::initializer_list<Token> operands) {
    return atomic(operation, place.buffer_, place.index_, operands);
  }
};

}  // namespace phalanx::kernels::detail
#pragma GCC visibility pop
