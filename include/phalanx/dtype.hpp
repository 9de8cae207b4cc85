// Element types, and plain numbers as operands.
#pragma once

#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <variant>

#pragma GCC visibility push(default)
namespace phalanx {

/// The type of an array's elements. The set may grow, and the numeric values are not stable.
enum class DType : std::uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128
};

/// The bytes of one element.
[[nodiscard]] std::size_t itemsize(DType dtype);

/// NumPy's name, such as "float32".
[[nodiscard]] std::string to_string(DType dtype);

/// The dtype that arrays of `a` and `b` combine to. An integer with a float gives the float's dtype, and
/// float16 with bfloat16 gives float32. complex64 with float64 gives complex128. Throws TypeError for uint64
/// with a signed integer.
[[nodiscard]] DType result_type(DType a, DType b);

/// An element of a float16 array: IEEE 754's binary16. It has no arithmetic.
struct Float16 {
  Float16() = default;
  /// Rounds once, to the nearest, or at a tie to the even one.
  explicit Float16(double value);
  explicit operator float() const;

  std::uint16_t bits;
};

/// An element of a bfloat16 array: the upper half of a float32. It has no arithmetic.
struct BFloat16 {
  BFloat16() = default;
  /// Rounds once, to the nearest, or at a tie to the even one.
  explicit BFloat16(double value);
  explicit operator float() const;

  std::uint16_t bits;
};

namespace detail {

template <class T, class... Types>
concept OneOf = (std::same_as<T, Types> || ...);

template <class T>
concept Complex = OneOf<T, std::complex<float>, std::complex<double>>;

template <class T>
consteval DType dtype_of() {
  if (std::same_as<T, bool>) return DType::Bool;
  if (std::same_as<T, Float16>) return DType::Float16;
  if (std::same_as<T, BFloat16>) return DType::BFloat16;
  if (Complex<T>) return sizeof(T) == 8 ? DType::Complex64 : DType::Complex128;
  if (std::floating_point<T>) return sizeof(T) == 4 ? DType::Float32 : DType::Float64;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? DType::Int8 : DType::UInt8;
  if (sizeof(T) == 2) return std::is_signed_v<T> ? DType::Int16 : DType::UInt16;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? DType::Int32 : DType::UInt32;
  return std::is_signed_v<T> ? DType::Int64 : DType::UInt64;
}

}  // namespace detail

/// The elements that are not complex. Plain `char` is not one, since its sign depends on the machine.
template <class T>
concept RealElement =
    detail::OneOf<T, bool, signed char, short, int, long, long long, unsigned char, unsigned short, unsigned,
                  unsigned long, unsigned long long, Float16, BFloat16, float, double>;

/// The C++ types that are stored as they are.
template <class T>
concept Element = RealElement<T> || detail::Complex<T>;

template <Element T>
inline constexpr DType dtype_of = detail::dtype_of<T>();

/// A number with a kind but no width, like Python's: it takes the dtype of the array that it meets. As an
/// integer, it holds every int64 and every uint64.
class Scalar {
 public:
  template <class T>
    requires std::is_arithmetic_v<T>
  Scalar(T value) {
    if constexpr (std::same_as<T, bool>) {
      value_ = value;
    } else if constexpr (std::floating_point<T>) {
      value_ = static_cast<double>(value);
    } else if constexpr (std::unsigned_integral<T>) {
      value_ = static_cast<std::uint64_t>(value);
    } else {
      value_ = static_cast<std::int64_t>(value);
    }
  }
  Scalar(Float16 value) : Scalar(static_cast<float>(value)) {}
  Scalar(BFloat16 value) : Scalar(static_cast<float>(value)) {}
  template <detail::Complex T>
  Scalar(T value) : value_(std::complex<double>(value)) {}

  [[nodiscard]] bool is_bool() const { return std::holds_alternative<bool>(value_); }
  [[nodiscard]] bool is_integer() const { return !is_bool() && !is_floating() && !is_complex(); }
  /// A float that is not complex.
  [[nodiscard]] bool is_floating() const { return std::holds_alternative<double>(value_); }
  [[nodiscard]] bool is_complex() const { return std::holds_alternative<std::complex<double>>(value_); }

  /// The value, converted as by `static_cast`. Throws TypeError if it is complex and `T` is neither that nor
  /// bool.
  template <class T>
  [[nodiscard]] T as() const {
    return std::visit([](auto value) { return convert<T>(value); }, value_);
  }

 private:
  template <class T, class From>
  static T convert(From value) {
    if constexpr (detail::Complex<T> && !detail::Complex<From>) {
      return T(static_cast<typename T::value_type>(value));
    } else if constexpr (detail::Complex<T> || !detail::Complex<From>) {
      return static_cast<T>(value);
    } else if constexpr (std::same_as<T, bool>) {
      return value != 0.0;
    } else {
      refuse_complex();
    }
  }
  [[noreturn]] static void refuse_complex();

  std::variant<bool, std::int64_t, std::uint64_t, double, std::complex<double>> value_;
};

}  // namespace phalanx
#pragma GCC visibility pop
