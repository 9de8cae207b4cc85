#include <phalanx/inspection.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "ops/operands.hpp"

namespace phalanx {
namespace {

/// In the order of DTypeKind.
constexpr auto kKindNames =
    std::to_array<std::string_view>({"bool", "signed integer", "unsigned integer", "integral",
                                     "real floating", "complex floating", "numeric"});

int bits_of(DType dtype) { return static_cast<int>(itemsize(dtype)) * 8; }

}  // namespace

DTypeKind parse_dtype_kind(std::string_view text) {
  const auto* found = std::ranges::find(kKindNames, text);
  if (found == kKindNames.end()) {
    throw ValueError(
        fmt::format("'{}' is not a kind of dtype; the kinds are '{}'", text, fmt::join(kKindNames, "', '")));
  }
  return static_cast<DTypeKind>(found - kKindNames.begin());
}

bool isdtype(DType dtype, DTypeKind kind) {
  switch (kind) {
    case DTypeKind::Bool: return dtype == DType::Bool;
    case DTypeKind::SignedInteger: return core::is_integer(dtype) && !core::is_unsigned(dtype);
    case DTypeKind::UnsignedInteger: return core::is_unsigned(dtype);
    case DTypeKind::Integral: return core::is_integer(dtype);
    case DTypeKind::RealFloating: return core::is_floating(dtype);
    case DTypeKind::ComplexFloating: return core::is_complex(dtype);
    case DTypeKind::Numeric: return dtype != DType::Bool;
  }
  throw ValueError(fmt::format("isdtype: {} is not a kind of dtype", static_cast<int>(kind)));
}

DType result_type(const std::vector<DType>& dtypes, const std::vector<Scalar>& numbers) {
  if (dtypes.empty()) throw TypeError("result_type: at least one argument must be an array or a dtype");
  // From the highest kind, since a float holds integers that have no dtype in common.
  DType result = std::ranges::max(dtypes, {}, [](DType dtype) { return core::kind_of(dtype); });
  for (const DType dtype : dtypes) result = ops::promote("result_type", result, dtype);
  for (const Scalar number : numbers) result = core::with_number(result, core::kind_of(number));
  return result;
}

bool can_cast(DType from, DType to) {
  if (core::promoted(from, to) != to) return false;
  if (!core::is_integer(from) || core::is_integer(to)) return true;
  // NumPy, too, lets float64 stand for the integers of 64 bits.
  const DType part = core::real_dtype(to);
  return part == DType::Float64 || bits_of(from) <= ops::significant_bits(part);
}

bool can_cast(const Array& from, DType to) {
  return can_cast(from.dtype(), to) && exec::supports(from.device(), to);
}

FloatInfo finfo(DType dtype) {
  if (!core::is_inexact(dtype))
    throw TypeError(fmt::format("finfo: {} is not a floating dtype", to_string(dtype)));
  dtype = core::real_dtype(dtype);
  const int bits = bits_of(dtype);
  const int bias = (1 << (bits - ops::significant_bits(dtype) - 1)) - 1;
  const double eps = std::ldexp(1.0, 1 - ops::significant_bits(dtype));
  const double max = std::ldexp(2 - eps, bias);
  return {bits, eps, max, -max, std::ldexp(1.0, 1 - bias), dtype};
}

IntegerInfo iinfo(DType dtype) {
  if (!core::is_integer(dtype))
    throw TypeError(fmt::format("iinfo: {} is not an integer dtype", to_string(dtype)));
  const int bits = bits_of(dtype);
  const std::uint64_t ones = std::numeric_limits<std::uint64_t>::max() >> (64 - bits);
  if (core::is_unsigned(dtype)) return {bits, ones, 0, dtype};
  return {bits, ones / 2, -static_cast<std::int64_t>(ones / 2) - 1, dtype};
}

namespace inspection {

Capabilities capabilities() {
  return {.boolean_indexing = true, .data_dependent_shapes = true, .max_dimensions = kMaxRank};
}

DefaultDTypes default_dtypes() {
  return {.real_floating = core::default_dtype(core::Kind::Floating),
          .complex_floating = core::default_dtype(core::Kind::Complex),
          .integral = core::default_dtype(core::Kind::Integer),
          .indexing = DType::Int64};
}

std::vector<DType> dtypes(std::optional<Device> device) {
  using enum DType;
  std::vector<DType> all{Bool,   Int8,   Int16,   Int32,   Int64,     UInt8,     UInt16,
                         UInt32, UInt64, Float32, Float64, Complex64, Complex128};
  const Device on = ops::or_default(device);
  std::erase_if(all, [&](DType dtype) { return !exec::supports(on, dtype); });
  return all;
}

}  // namespace inspection
}  // namespace phalanx
