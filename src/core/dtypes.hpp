// Kinds of dtypes, and single elements as bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

#include <phalanx/dtype.hpp>

namespace phalanx::core {

/// In rising order: a value of one kind can be stored in an array of a later one.
enum class Kind : std::uint8_t { Bool, Integer, Floating, Complex };

inline constexpr std::size_t kDTypeCount = static_cast<std::size_t>(DType::Complex128) + 1;

[[nodiscard]] Kind kind_of(DType dtype);
[[nodiscard]] Kind kind_of(Scalar scalar);
/// A float that is not complex.
[[nodiscard]] inline bool is_floating(DType dtype) { return kind_of(dtype) == Kind::Floating; }
[[nodiscard]] inline bool is_integer(DType dtype) { return kind_of(dtype) == Kind::Integer; }
[[nodiscard]] constexpr bool is_unsigned(DType dtype) {
  return dtype >= DType::UInt8 && dtype <= DType::UInt64;
}

[[nodiscard]] constexpr bool is_complex(DType dtype) {
  return dtype == DType::Complex64 || dtype == DType::Complex128;
}
[[nodiscard]] inline bool is_inexact(DType dtype) { return kind_of(dtype) >= Kind::Floating; }

/// The dtype of the two parts of a complex one. Any other stays as it is.
[[nodiscard]] constexpr DType real_dtype(DType dtype) {
  if (dtype == DType::Complex64) return DType::Float32;
  return dtype == DType::Complex128 ? DType::Float64 : dtype;
}
/// What `dtype` and complex64 combine to.
[[nodiscard]] constexpr DType complex_dtype(DType dtype) {
  return real_dtype(dtype) == DType::Float64 ? DType::Complex128 : DType::Complex64;
}

/// The dtype that operations on `dtype` are computed in. Numbers of 8 and 16 bits are only stored and cast.
[[nodiscard]] constexpr DType widened(DType dtype) {
  if (dtype == DType::Int8 || dtype == DType::Int16) return DType::Int32;
  if (dtype == DType::UInt8 || dtype == DType::UInt16) return DType::UInt32;
  return dtype == DType::Float16 || dtype == DType::BFloat16 ? DType::Float32 : dtype;
}
[[nodiscard]] constexpr bool is_narrow(DType dtype) { return widened(dtype) != dtype; }
[[nodiscard]] constexpr bool is_half(DType dtype) {
  return dtype == DType::Float16 || dtype == DType::BFloat16;
}

/// As `result_type`, but gives nothing where that throws.
[[nodiscard]] std::optional<DType> promoted(DType a, DType b);

/// The dtype that a plain number of this kind gets when nothing else decides.
[[nodiscard]] DType default_dtype(Kind kind);

/// The dtype that an array and a plain number combine to. The number has a say only if its kind is higher.
[[nodiscard]] DType with_number(DType dtype, Kind number);

/// Throws the TypeError for complex values where only those of the real dtype `to` can go.
[[noreturn]] void refuse_complex(DType to);

/// Calls `function` with a zero of the C++ type that operations on `dtype` are computed in. Throws
/// TypeError if it is complex.
template <class Function>
decltype(auto) dispatch_widened(DType dtype, Function&& function) {
  switch (widened(dtype)) {
    case DType::Bool: return function(bool{});
    case DType::Int32: return function(std::int32_t{});
    case DType::Int64: return function(std::int64_t{});
    case DType::UInt32: return function(std::uint32_t{});
    case DType::UInt64: return function(std::uint64_t{});
    case DType::Float32: return function(float{});
    case DType::Float64: return function(double{});
    default: refuse_complex(real_dtype(dtype));
  }
}

/// Calls `function` with a zero of the C++ type that `dtype` is stored as. Throws TypeError if it is complex.
template <class Function>
decltype(auto) dispatch(DType dtype, Function&& function) {
  switch (dtype) {
    case DType::Int8: return function(std::int8_t{});
    case DType::Int16: return function(std::int16_t{});
    case DType::UInt8: return function(std::uint8_t{});
    case DType::UInt16: return function(std::uint16_t{});
    case DType::Float16: return function(Float16{});
    case DType::BFloat16: return function(BFloat16{});
    default: return dispatch_widened(dtype, function);
  }
}

/// Calls `function` with an unsigned zero of `size` bytes.
template <class Function>
decltype(auto) dispatch_size(std::size_t size, Function&& function) {
  if (size == 4) return function(std::uint32_t{});
  if (size == 8) return function(std::uint64_t{});
  if (size == 2) return function(std::uint16_t{});
  return function(std::uint8_t{});
}

/// One real element, in the first `itemsize` bytes. The others are zero.
using Bits = std::uint64_t;

template <class T>
[[nodiscard]] Bits to_bits(T value) {
  Bits bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T>
[[nodiscard]] T from_bits(Bits bits) {
  T value{};
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// Whether `scalar`, less any fraction, is in the range of `dtype`. Only an integer dtype has limits.
[[nodiscard]] bool fits(Scalar scalar, DType dtype);

/// `scalar` as an element of `dtype`. Throws OverflowError unless it fits, and ValueError for NaN as an
/// integer. A complex `scalar` is a TypeError, except as bool. For a complex `dtype`, gives the real part.
[[nodiscard]] Bits encode(Scalar scalar, DType dtype);
/// `dtype` is not complex.
[[nodiscard]] Scalar decode(Bits bits, DType dtype);
/// The element of any dtype at `bytes`, which need not be aligned.
[[nodiscard]] Scalar read_element(const std::byte* bytes, DType dtype);

/// The number as a message shows it.
[[nodiscard]] std::string number_text(Scalar scalar);

}  // namespace phalanx::core
