// Questions about dtypes, and about what the library and its devices support.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <phalanx/array.hpp>

#pragma GCC visibility push(default)
namespace phalanx {

/// The version of the Python Array API standard that the library follows.
inline constexpr std::string_view kArrayApiVersion = "2025.12";

/// The standard's groups of dtypes. Float16 and bfloat16 are RealFloating. All but bool are Numeric.
enum class DTypeKind : std::uint8_t {
  Bool,
  SignedInteger,
  UnsignedInteger,
  Integral,
  RealFloating,
  ComplexFloating,
  Numeric
};

/// Takes the standard's names, such as "real floating". Throws a ValueError that lists them.
[[nodiscard]] DTypeKind parse_dtype_kind(std::string_view text);

[[nodiscard]] bool isdtype(DType dtype, DTypeKind kind);

/// The dtype that arrays of `dtypes` and plain `numbers` combine to, in any order. Throws TypeError if there
/// is none, or if `dtypes` is empty.
[[nodiscard]] DType result_type(const std::vector<DType>& dtypes, const std::vector<Scalar>& numbers = {});

/// Whether `from` promotes to `to` and, if it is an integer, keeps every value.
[[nodiscard]] bool can_cast(DType from, DType to);
/// Also false if the array's device lacks `to`.
[[nodiscard]] bool can_cast(const Array& from, DType to);

struct FloatInfo {
  int bits;
  double eps;  ///< The distance from 1 to the next larger value.
  double max;
  double min;  ///< The negative of `max`.
  double smallest_normal;
  DType dtype;
};

struct IntegerInfo {
  int bits;
  std::uint64_t max;
  std::int64_t min;
  DType dtype;
};

/// For a complex dtype, describes its parts. These two throw TypeError for a dtype of another kind.
[[nodiscard]] FloatInfo finfo(DType dtype);
[[nodiscard]] IntegerInfo iinfo(DType dtype);

/// What Python's `__array_namespace_info__()` tells, besides `devices()` and `default_device()`.
namespace inspection {

struct Capabilities {
  bool boolean_indexing;
  bool data_dependent_shapes;
  int max_dimensions;
};

struct DefaultDTypes {
  DType real_floating;
  DType complex_floating;
  DType integral;
  DType indexing;
};

[[nodiscard]] Capabilities capabilities();
/// The same on every device.
[[nodiscard]] DefaultDTypes default_dtypes();
/// The standard's dtypes that the device has. That leaves out float16 and bfloat16, which all devices have.
[[nodiscard]] std::vector<DType> dtypes(std::optional<Device> device = {});

}  // namespace inspection
}  // namespace phalanx
#pragma GCC visibility pop
