// Evenly spaced numbers.
#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>

#include "core/casting.hpp"
#include "core/shapes.hpp"
#include "ops/complex.hpp"
#include "ops/operands.hpp"

namespace phalanx {
namespace {

/// Holds the difference of any two integer scalars.
__extension__ using Exact = __int128;

Exact exact(Scalar number) {
  return number.as<double>() < 0 ? Exact{number.as<std::int64_t>()} : Exact{number.as<std::uint64_t>()};
}

Scalar scalar(Exact number) {
  return number < 0 ? Scalar(static_cast<std::int64_t>(number)) : Scalar(static_cast<std::uint64_t>(number));
}

/// `(first + i * step) * scale` for each `i` below `count`, in float64.
struct Line {
  std::int64_t count;
  double first;
  double step;
  std::optional<double> last = std::nullopt;  ///< Takes the place of the last value.
  bool floors = false;
  double scale = 1;

  [[nodiscard]] double at(std::int64_t i) const {
    const double value = last && i == count - 1 ? *last : ((static_cast<double>(i) * step) + first) * scale;
    return floors ? std::floor(value) : value;
  }

  [[nodiscard]] Array on_device(Device device) const {
    const Array index = exec::iota(device, count);
    Array values = (astype(index, DType::Float64) * step) + first;
    if (scale != 1) values = values * scale;
    if (last) values = where(index == count - 1, *last, values);
    return floors ? floor(values) : values;
  }

  /// `part` selects along the one axis.
  void on_host(const core::Layout& part, DType dtype, std::span<std::byte> out) const {
    const std::int64_t stride = part.strides.empty() ? 0 : part.strides.back();
    std::array<double, 1024> values;
    for (std::int64_t i = 0; !out.empty();) {
      const std::size_t length = std::min(values.size(), out.size() / itemsize(dtype));
      for (double& value : std::span(values).first(length)) value = at(part.offset + (i++ * stride));
      core::cast_elements(out.first(length * itemsize(dtype)), dtype, values.data(), DType::Float64);
      out = out.subspan(length * itemsize(dtype));
    }
  }
};

// In float32 the values would drift, so a device without float64 gets them as it would from a file.
Array draw(std::string_view op, const Line& line, DType dtype, Device device) {
  if (core::is_complex(dtype)) return astype(draw(op, line, core::real_dtype(dtype), device), dtype);
  core::check_shape(op, {line.count});
  if (exec::supports(device, DType::Float64)) return astype(line.on_device(device), dtype, false);
  return exec::deferred(
      device, dtype, {line.count},
      [=](const core::Layout& part, std::span<std::byte> out) { line.on_host(part, dtype, out); },
      fmt::format("the host ran {}", op));
}

Array whole_range(Scalar first, Scalar end, Scalar step, DType dtype, Device device) {
  const Exact by = exact(step);
  const Exact distance = by > 0 ? exact(end) - exact(first) : exact(first) - exact(end);
  const Exact steps = distance <= 0 ? 0 : ((distance - 1) / (by > 0 ? by : -by)) + 1;
  const auto count = static_cast<std::int64_t>(std::min<Exact>(steps, core::kMaxElements + 1));
  core::check_shape("arange", {count});
  if (count > 0) {
    for (const Scalar value : {first, scalar(exact(first) + (by * (count - 1)))}) {
      (void)core::encode(value, dtype);  // Refuses an end that the dtype cannot hold.
      if (core::is_inexact(dtype) && !core::fits(value, DType::Int64))
        return draw("arange", {count, first.as<double>(), step.as<double>()}, dtype, device);
    }
  }
  // Wrapping in int64 gives the right bits for uint64 too.
  const Array index = exec::iota(device, count);
  const bool plain = exact(first) == 0 && by == 1;
  return astype(plain ? index : (index * step.as<std::int64_t>()) + first.as<std::int64_t>(), dtype, false);
}

}  // namespace

Array arange(Scalar start, std::optional<Scalar> stop, Scalar step, std::optional<DType> dtype,
             std::optional<Device> device) {
  const Scalar first = stop ? start : Scalar(0);
  const Scalar end = stop.value_or(start);
  if (step.as<double>() == 0) throw ValueError("arange: the step cannot be zero");
  const bool whole = !first.is_floating() && !end.is_floating() && !step.is_floating();
  const DType result = dtype.value_or(whole ? DType::Int64 : DType::Float32);
  if (result == DType::Bool) throw TypeError("arange: bool cannot count");
  if (whole) return whole_range(first, end, step, result, ops::or_default(device));
  const double count = std::ceil((end.as<double>() - first.as<double>()) / step.as<double>());
  if (!(count <= static_cast<double>(core::kMaxElements))) {
    throw ValueError(fmt::format("arange: cannot count from {} to {} by {}", first.as<double>(),
                                 end.as<double>(), step.as<double>()));
  }
  const Line line{static_cast<std::int64_t>(std::max(count, 0.0)), first.as<double>(), step.as<double>()};
  return draw("arange", line, result, ops::or_default(device));
}

Array linspace(double start, double stop, std::int64_t num, bool endpoint, DType dtype,
               std::optional<Device> device) {
  const double steps = static_cast<double>(num) - (endpoint ? 1 : 0);
  const double scale = std::isinf(stop - start) ? 2 : 1;  // Half of any distance fits float64.
  const Line line{num,
                  start / scale,
                  steps > 0 ? ((stop / scale) - (start / scale)) / steps : 0.0,
                  endpoint && num > 1 ? std::optional(stop) : std::nullopt,
                  core::is_integer(dtype),
                  scale};
  return draw("linspace", line, dtype, ops::or_default(device));
}

Array linspace(std::complex<double> start, std::complex<double> stop, std::int64_t num, bool endpoint,
               std::optional<DType> dtype, std::optional<Device> device) {
  const DType result = dtype.value_or(DType::Complex64);
  if (!core::is_complex(result)) core::refuse_complex(result);
  const auto part = [&](double first, double last) {
    return linspace(first, last, num, endpoint, core::real_dtype(result), device);
  };
  return ops::make_complex(part(start.real(), stop.real()), part(start.imag(), stop.imag()));
}

}  // namespace phalanx
