#include "core/dtypes.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <string_view>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

namespace phalanx {
namespace {

struct DTypeInfo {
  std::string_view name;
  std::size_t size;
  core::Kind kind;
};

constexpr std::array<DTypeInfo, 13> kDTypes{{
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
  if (info(a).kind != info(b).kind) return info(a).kind > info(b).kind ? a : b;
  return info(a).size >= info(b).size ? a : b;
}

std::int64_t Scalar::checked(std::uint64_t value) {
  if (value > static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::max())) {
    throw OverflowError(fmt::format("{} is out of range for int64", value));
  }
  return static_cast<std::int64_t>(value);
}

namespace core {

Kind kind_of(DType dtype) { return info(dtype).kind; }

Kind kind_of(Scalar scalar) {
  if (scalar.is_bool()) return Kind::Bool;
  return scalar.is_integer() ? Kind::Integer : Kind::Floating;
}

DType default_dtype(Kind kind) {
  if (kind == Kind::Bool) return DType::Bool;
  return kind == Kind::Integer ? DType::Int64 : DType::Float32;
}

bool fits(Scalar scalar, DType dtype) {
  if (!is_integer(dtype)) return true;
  if (!scalar.is_floating() && itemsize(dtype) == sizeof(std::int64_t)) return true;
  const double limit = std::ldexp(1.0, static_cast<int>((itemsize(dtype) * 8) - 1));
  const double whole = std::trunc(scalar.as<double>());
  return whole >= -limit && whole < limit;
}

Bits encode(Scalar scalar, DType dtype) {
  if (!fits(scalar, dtype)) {
    if (std::isnan(scalar.as<double>()))
      throw ValueError(fmt::format("{} cannot hold NaN", to_string(dtype)));
    const std::string text = scalar.is_floating() ? fmt::to_string(scalar.as<double>())
                                                  : fmt::to_string(scalar.as<std::int64_t>());
    throw OverflowError(fmt::format("{} is out of range for {}", text, to_string(dtype)));
  }
  return dispatch(dtype, [&]<class T>(T) { return to_bits(scalar.as<T>()); });
}

Scalar decode(Bits bits, DType dtype) {
  return dispatch(dtype, [&]<class T>(T) { return Scalar(from_bits<T>(bits)); });
}

}  // namespace core
}  // namespace phalanx
