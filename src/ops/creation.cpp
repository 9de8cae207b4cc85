#include <phalanx/creation.hpp>

#include <algorithm>
#include <cmath>
#include <vector>

#include <fmt/format.h>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>

#include "core/shapes.hpp"
#include "exec/transfer.hpp"
#include "ops/operands.hpp"

namespace phalanx {
namespace {

Device or_default(const std::optional<Device>& device) { return device ? *device : default_device(); }

Array filled(std::string_view op, const Shape& shape, Scalar value, DType dtype,
             const std::optional<Device>& device) {
  core::check_shape(op, shape);
  const core::Bits bits = core::encode(value, dtype);
  return exec::constant(or_default(device), dtype, shape, bits);
}

Array positions(std::string_view op, std::int64_t count, const std::optional<Device>& device) {
  core::check_shape(op, {count});
  return exec::iota(or_default(device), count);
}

/// Exact for all of int64, where the difference itself may overflow.
std::int64_t integer_count(std::int64_t start, std::int64_t stop, std::int64_t step) {
  if (step > 0 ? stop <= start : stop >= start) return 0;
  const auto distance =
      static_cast<std::uint64_t>(std::max(start, stop)) - static_cast<std::uint64_t>(std::min(start, stop));
  const std::uint64_t stride =
      step > 0 ? static_cast<std::uint64_t>(step) : -static_cast<std::uint64_t>(step);
  const std::uint64_t steps = ((distance - 1) / stride) + 1;
  return static_cast<std::int64_t>(std::min<std::uint64_t>(steps, core::kMaxElements + 1));
}

}  // namespace

Array asarray(std::span<const std::byte> bytes, DType dtype, const Shape& shape,
              std::optional<Device> device) {
  core::check_shape("asarray", shape);
  const auto size = static_cast<std::int64_t>(itemsize(dtype));
  const std::int64_t count = core::element_count(shape);
  if (std::ssize(bytes) != count * size) {
    const std::int64_t unit = std::ssize(bytes) % size == 0 ? size : 1;
    throw LengthMismatch("asarray", count * size / unit, std::ssize(bytes) / unit);
  }
  Array result = exec::allocate(or_default(device), dtype, shape);
  // Kernels count on a bool being 0 or 1.
  std::vector<std::byte> truths;
  if (dtype == DType::Bool && std::ranges::any_of(bytes, [](std::byte b) { return b > std::byte{1}; })) {
    for (const std::byte b : bytes) truths.push_back(std::min(b, std::byte{1}));
    bytes = truths;
  }
  exec::upload(result, 0, bytes);
  return result;
}

Array full(const Shape& shape, Scalar value, std::optional<DType> dtype, std::optional<Device> device) {
  return filled("full", shape, value, dtype.value_or(core::default_dtype(core::kind_of(value))), device);
}

Array zeros(const Shape& shape, DType dtype, std::optional<Device> device) {
  return filled("zeros", shape, 0, dtype, device);
}

Array ones(const Shape& shape, DType dtype, std::optional<Device> device) {
  return filled("ones", shape, 1, dtype, device);
}

// Zeros, so that a result never depends on what the memory held before.
Array empty(const Shape& shape, DType dtype, std::optional<Device> device) {
  return filled("empty", shape, 0, dtype, device);
}

Array full_like(const Array& x, Scalar value, std::optional<DType> dtype, std::optional<Device> device) {
  return full(x.shape(), value, dtype.value_or(x.dtype()), device.value_or(x.device()));
}

Array zeros_like(const Array& x, std::optional<DType> dtype, std::optional<Device> device) {
  return full_like(x, 0, dtype, device);
}

Array ones_like(const Array& x, std::optional<DType> dtype, std::optional<Device> device) {
  return full_like(x, 1, dtype, device);
}

Array empty_like(const Array& x, std::optional<DType> dtype, std::optional<Device> device) {
  return zeros_like(x, dtype, device);
}

Array arange(Scalar start, std::optional<Scalar> stop, Scalar step, std::optional<DType> dtype,
             std::optional<Device> device) {
  const Scalar first = stop ? start : Scalar(0);
  const Scalar end = stop.value_or(start);
  if (step.as<double>() == 0) throw ValueError("arange: the step cannot be zero");
  const bool whole = !first.is_floating() && !end.is_floating() && !step.is_floating();
  const DType result = dtype.value_or(whole ? DType::Int64 : DType::Float32);
  if (result == DType::Bool) throw TypeError("arange: bool cannot count");
  if (whole) {
    const auto from = first.as<std::int64_t>();
    const auto by = step.as<std::int64_t>();
    const std::int64_t count = integer_count(from, end.as<std::int64_t>(), by);
    const Array index = positions("arange", count, device);
    if (count > 0) {
      // Refuses ends that the dtype cannot hold. The last value fits int64, even if the product wraps.
      const auto last = static_cast<std::uint64_t>(from) +
                        (static_cast<std::uint64_t>(by) * static_cast<std::uint64_t>(count - 1));
      for (const std::int64_t value : {from, static_cast<std::int64_t>(last)})
        (void)core::encode(value, result);
    }
    return astype(from == 0 && by == 1 ? index : (index * by) + from, result, false);
  }
  const double count = std::ceil((end.as<double>() - first.as<double>()) / step.as<double>());
  if (!(count <= static_cast<double>(core::kMaxElements))) {
    throw ValueError(fmt::format("arange: cannot count from {} to {} by {}", first.as<double>(),
                                 end.as<double>(), step.as<double>()));
  }
  const Array index = positions("arange", static_cast<std::int64_t>(std::max(count, 0.0)), device);
  return astype((astype(index, DType::Float64) * step) + first, result, false);
}

Array linspace(double start, double stop, std::int64_t num, bool endpoint, DType dtype,
               std::optional<Device> device) {
  const Array index = positions("linspace", num, device);
  const std::int64_t steps = endpoint ? num - 1 : num;
  Array values =
      (astype(index, DType::Float64) * (steps > 0 ? (stop - start) / static_cast<double>(steps) : 0.0)) +
      start;
  if (endpoint && num > 1) values = where(index == steps, stop, values);
  return astype(core::is_integer(dtype) ? floor(values) : values, dtype, false);
}

Array eye(std::int64_t n_rows, std::optional<std::int64_t> n_cols, std::int64_t k, DType dtype,
          std::optional<Device> device) {
  const Shape shape{n_rows, n_cols.value_or(n_rows)};
  core::check_shape("eye", shape);
  const Array rows = positions("eye", shape[0], device)[{Slice{}, newaxis}];
  return astype(positions("eye", shape[1], device) - rows == k, dtype, false);
}

Array copy(const Array& x) { return ops::cast(x, x.dtype()); }

Array astype(const Array& x, DType dtype, bool copy) {
  return !copy && x.dtype() == dtype ? x : ops::cast(x, dtype);
}

}  // namespace phalanx
