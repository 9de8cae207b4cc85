#include "core/dtypes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "core/halves.hpp"

namespace phalanx {
namespace {

struct DTypeInfo {
  std::string_view name;
  std::size_t size;
  core::Kind kind;
};

constexpr std::array<DTypeInfo, core::kDTypeCount> kDTypes{{
    {"bool", 1, core::Kind::Bool},
    {"int8", 1, core::Kind::Integer},
    {"int16", 2, core::Kind::Integer},
    {"int32", 4, core::Kind::Integer},
    {"int64", 8, core::Kind::Integer},
    {"uint8", 1, core::Kind::Integer},
    {"uint16", 2, core::Kind::Integer},
    {"uint32", 4, core::Kind::Integer},
    {"uint64", 8, core::Kind::Integer},
    {"float16", 2, core::Kind::Floating},
    {"bfloat16", 2, core::Kind::Floating},
    {"float32", 4, core::Kind::Floating},
    {"float64", 8, core::Kind::Floating},
    {"complex64", 8, core::Kind::Complex},
    {"complex128", 16, core::Kind::Complex},
}};

const DTypeInfo& info(DType dtype) {
  const auto index = static_cast<std::size_t>(dtype);
  if (index >= kDTypes.size()) throw TypeError(fmt::format("{} is not a dtype", index));
  return kDTypes[index];
}

}  // namespace

std::size_t itemsize(DType dtype) { return info(dtype).size; }

std::string to_string(DType dtype) { return std::string(info(dtype).name); }

DType result_type(DType a, DType b) {
  if (const std::optional<DType> result = core::promoted(a, b)) return *result;
  throw TypeError(
      fmt::format("no dtype holds both {} and {}; cast one of them with astype", to_string(a), to_string(b)));
}

Float16::Float16(double value) : bits(core::round_to_half<Float16>(value)) {}
Float16::operator float() const { return core::half_to_float<Float16>(bits); }

BFloat16::BFloat16(double value) : bits(core::round_to_half<BFloat16>(value)) {}
BFloat16::operator float() const { return core::half_to_float<BFloat16>(bits); }

void Scalar::refuse_complex() { throw TypeError("expected a real number, got a complex one"); }

namespace core {

Kind kind_of(DType dtype) { return info(dtype).kind; }

Kind kind_of(Scalar scalar) {
  if (scalar.is_bool()) return Kind::Bool;
  if (scalar.is_complex()) return Kind::Complex;
  return scalar.is_integer() ? Kind::Integer : Kind::Floating;
}

std::optional<DType> promoted(DType a, DType b) {
  if (is_complex(a) || is_complex(b)) return std::max(complex_dtype(a), complex_dtype(b));
  if (kind_of(a) != kind_of(b)) return kind_of(a) > kind_of(b) ? a : b;
  if (a == b) return a;
  if (is_unsigned(b) && !is_unsigned(a)) std::swap(a, b);
  if (is_unsigned(a) && !is_unsigned(b) && itemsize(a) >= itemsize(b)) {
    if (a == DType::UInt64) return std::nullopt;
    return a == DType::UInt8 ? DType::Int16 : a == DType::UInt16 ? DType::Int32 : DType::Int64;
  }
  if (itemsize(a) == itemsize(b)) return DType::Float32;  // Only the two halves are left with one size.
  return itemsize(a) > itemsize(b) ? a : b;
}

DType default_dtype(Kind kind) {
  if (kind == Kind::Bool) return DType::Bool;
  if (kind == Kind::Complex) return DType::Complex64;
  return kind == Kind::Integer ? DType::Int64 : DType::Float32;
}

DType with_number(DType dtype, Kind number) {
  if (number <= kind_of(dtype)) return dtype;
  return number == Kind::Complex ? complex_dtype(dtype) : default_dtype(number);
}

void refuse_complex(DType to) {
  throw TypeError(
      fmt::format("{} cannot hold complex values; take real, imag or abs of them", to_string(to)));
}

bool fits(Scalar scalar, DType dtype) {
  if (!is_integer(dtype)) return true;
  const int digits = (static_cast<int>(itemsize(dtype)) * 8) - (is_unsigned(dtype) ? 0 : 1);
  if (scalar.is_floating()) {
    const double limit = std::ldexp(1.0, digits);
    const double whole = std::trunc(scalar.as<double>());
    return whole >= (is_unsigned(dtype) ? 0 : -limit) && whole < limit;
  }
  const std::uint64_t most = std::numeric_limits<std::uint64_t>::max() >> (64 - digits);
  if (scalar.as<double>() >= 0) return scalar.as<std::uint64_t>() <= most;
  return !is_unsigned(dtype) && ~scalar.as<std::uint64_t>() <= most;
}

Bits encode(Scalar scalar, DType dtype) {
  dtype = real_dtype(dtype);
  if (scalar.is_complex() && dtype != DType::Bool) refuse_complex(dtype);
  if (!fits(scalar, dtype)) {
    if (std::isnan(scalar.as<double>()))
      throw ValueError(fmt::format("{} cannot hold NaN", to_string(dtype)));
    throw OverflowError(fmt::format("{} is out of range for {}", number_text(scalar), to_string(dtype)));
  }
  // As in a cast, an integer reaches a half through float32.
  if (scalar.is_integer() && widened(dtype) == DType::Float32) scalar = scalar.as<float>();
  return dispatch(dtype, [&]<class T>(T) { return to_bits(scalar.as<T>()); });
}

Scalar decode(Bits bits, DType dtype) {
  return dispatch(dtype, [&]<class T>(T) { return Scalar(from_bits<T>(bits)); });
}

Scalar read_element(const std::byte* bytes, DType dtype) {
  if (is_complex(dtype)) {
    const DType part = real_dtype(dtype);
    return std::complex(read_element(bytes, part).as<double>(),
                        read_element(bytes + itemsize(part), part).as<double>());
  }
  Bits bits = 0;
  std::memcpy(&bits, bytes, itemsize(dtype));
  return decode(bits, dtype);
}

std::string number_text(Scalar scalar) {
  if (scalar.is_complex()) {
    const auto value = scalar.as<std::complex<double>>();
    return fmt::format("({}{:+}j)", value.real(), value.imag());
  }
  if (scalar.is_floating()) return fmt::to_string(scalar.as<double>());
  return scalar.as<double>() < 0 ? fmt::to_string(scalar.as<std::int64_t>())
                                 : fmt::to_string(scalar.as<std::uint64_t>());
}

}  // namespace core
}  // namespace phalanx
