// Element types, and plain numbers as operands.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <variant>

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
  Float64
};

/// The bytes of one element.
[[nodiscard]] std::size_t itemsize(DType dtype);

/// NumPy's name, such as "float32".
[[nodiscard]] std::string to_string(DType dtype);

/// The dtype that arrays of `a` and `b` combine to. An integer with a float gives the float's dtype.
[[nodiscard]] DType result_type(DType a, DType b);

/// The C++ types that are stored as they are.
template <class T>
concept Element = std::same_as<T, bool> || std::same_as<T, float> || std::same_as<T, double> ||
                  (std::signed_integral<T> && (sizeof(T) == 4 || sizeof(T) == 8));

template <Element T>
inline constexpr DType dtype_of = std::same_as<T, bool>     ? DType::Bool
                                  : std::same_as<T, float>  ? DType::Float32
                                  : std::same_as<T, double> ? DType::Float64
                                  : sizeof(T) == 4          ? DType::Int32
                                                            : DType::Int64;

/// A number with a kind but no width, like Python's: it takes the dtype of the array that it meets.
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
      value_ = checked(value);
    } else {
      value_ = static_cast<std::int64_t>(value);
    }
  }

  [[nodiscard]] bool is_bool() const { return std::holds_alternative<bool>(value_); }
  [[nodiscard]] bool is_integer() const { return std::holds_alternative<std::int64_t>(value_); }
  [[nodiscard]] bool is_floating() const { return std::holds_alternative<double>(value_); }

  /// The value, converted as by `static_cast`.
  template <class T>
  [[nodiscard]] T as() const {
    return std::visit([](auto value) { return static_cast<T>(value); }, value_);
  }

 private:
  static std::int64_t checked(std::uint64_t value);

  std::variant<bool, std::int64_t, double> value_;
};

}  // namespace phalanx
