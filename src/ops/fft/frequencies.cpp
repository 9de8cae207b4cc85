// The frequencies of a transform's terms, and their order.
#include <string>
#include <string_view>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/fft.hpp>
#include <phalanx/manipulation.hpp>

#include "core/shapes.hpp"
#include "ops/operands.hpp"

namespace phalanx::fft {
namespace {

Array frequencies(std::string_view op, std::int64_t n, bool halved, double d, DType dtype, Device device) {
  if (!core::is_floating(dtype))
    throw TypeError(fmt::format("{}: {} is not a real floating-point dtype", op, to_string(dtype)));
  if (n < 1) throw ValueError(fmt::format("{}: n must be at least 1, got {}", op, n));
  if (d == 0) throw ValueError(fmt::format("{}: the spacing d cannot be zero", op));
  core::check_shape(op, {n});
  if (!exec::supports(device, dtype)) throw Unsupported(std::string(op), dtype, device);
  const Array k = exec::iota(device, halved ? (n / 2) + 1 : n);
  const DType wide = exec::supports(device, DType::Float64) ? DType::Float64 : DType::Float32;
  const Array cycles = astype(halved ? k : where(k * 2 < n, k, k - n), wide);
  return astype(cycles * (1 / (static_cast<double>(n) * d)), dtype, false);
}

Array shifted(std::string_view op, const Array& x, const Axes& axes, int direction) {
  const std::vector<bool> chosen = core::axis_mask(op, axes, x.shape().size());
  std::vector<int> list;
  Shape shifts;
  for (std::size_t axis = 0; axis < chosen.size(); ++axis) {
    if (!chosen[axis]) continue;
    list.push_back(static_cast<int>(axis));
    shifts.push_back(direction * (x.shape()[axis] / 2));
  }
  return list.empty() ? copy(x) : roll(x, shifts, list);
}

}  // namespace

Array fftfreq(std::int64_t n, double d, DType dtype, std::optional<Device> device) {
  return frequencies("fftfreq", n, false, d, dtype, ops::or_default(device));
}

Array rfftfreq(std::int64_t n, double d, DType dtype, std::optional<Device> device) {
  return frequencies("rfftfreq", n, true, d, dtype, ops::or_default(device));
}

Array fftshift(const Array& x, const Axes& axes) { return shifted("fftshift", x, axes, 1); }

Array ifftshift(const Array& x, const Axes& axes) { return shifted("ifftshift", x, axes, -1); }

}  // namespace phalanx::fft
