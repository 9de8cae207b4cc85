#include <phalanx/creation.hpp>

#include <algorithm>
#include <vector>

#include <phalanx/errors.hpp>

#include "core/shapes.hpp"
#include "exec/narrow_read.hpp"
#include "exec/transfer.hpp"
#include "ops/operands.hpp"

namespace phalanx {
namespace {

using ops::or_default;

Array filled(std::string_view op, const Shape& shape, Scalar value, DType dtype,
             const std::optional<Device>& device) {
  core::check_shape(op, shape);
  const exec::Input input = ops::as_input(value, dtype);
  return exec::constant(or_default(device), shape, input);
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
  // Kernels count on a bool being 0 or 1.
  std::vector<std::byte> truths;
  if (dtype == DType::Bool && std::ranges::any_of(bytes, [](std::byte b) { return b > std::byte{1}; })) {
    for (const std::byte b : bytes) truths.push_back(std::min(b, std::byte{1}));
    bytes = truths;
  }
  return exec::make_outside_capture([&] {
    Array result = exec::allocate(or_default(device), dtype, shape);
    exec::upload(result, 0, bytes);
    return result;
  });
}

Array asarray(const Array& x, std::optional<DType> dtype, std::optional<Device> device,
              std::optional<bool> copy) {
  const DType target = dtype.value_or(x.dtype());
  if (copy == false && (target != x.dtype() || device.value_or(x.device()) != x.device()))
    throw ValueError("asarray: copy=False cannot be met, since the dtype or the device changes");
  return astype(x, target, copy == true, device);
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

Array copy(const Array& x) { return ops::cast(x, x.dtype()); }

Array astype(const Array& x, DType dtype, bool copy, std::optional<Device> device) {
  if (!device || *device == x.device()) {
    if (!copy && x.dtype() == dtype) return x;
    const std::optional<Array> read = exec::narrow_read(x, dtype);
    return read ? *read : ops::cast(x, dtype);
  }
  // Each side need only support the dtype that it has or gets.
  if (!exec::supports(x.device(), dtype)) return astype(x.to_device(*device), dtype, false);
  return astype(x, dtype, false).to_device(*device);
}

}  // namespace phalanx
