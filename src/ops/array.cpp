// The members of Array, but for subscripts.
#include <phalanx/array.hpp>

#include <array>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/errors.hpp>

#include "core/shapes.hpp"
#include "exec/transfer.hpp"
#include "exec/view.hpp"
#include "ops/operands.hpp"

namespace phalanx {

const Shape& Array::shape() const { return view_->layout().shape; }

std::int64_t Array::size() const { return core::element_count(shape()); }

DType Array::dtype() const { return view_->dtype(); }

Device Array::device() const { return view_->context().device; }

Array Array::as(DType dtype) const {
  // The result is bound for the host anyway.
  return astype(exec::supports(device(), dtype) ? *this : to_device(Device("cpu")), dtype, false);
}

void Array::assign(const Operand& value) const {
  ops::check_assignable(*this);
  if (value.array() == nullptr) return exec::assign(*this, ops::as_input(value, dtype()));
  const Array& source = *value.array();
  ops::check_same_device("assign", *this, source);
  // As in NumPy, the value may have more axes if they are leading ones of extent 1.
  if (source.ndim() > ndim() && source.shape()[0] == 1) return assign(source[0]);
  core::check_broadcasts_to("assign", source.shape(), shape());
  exec::assign(*this, {dtype(), &source});
}

// NOLINTNEXTLINE(misc-unconventional-assign-operator): it writes elements, and rebinds nothing
void Array::operator=(const Operand& value) && { assign(value); }

Array Array::to_device(Device device) const {
  if (device == this->device()) return *this;
  exec::refuse_host_read();
  Array result = exec::allocate(device, dtype(), shape());
  std::size_t done = 0;
  exec::download_parts(*this, [&](std::span<const std::byte> bytes) {
    exec::upload(result, done, bytes);
    done += bytes.size();
  });
  return result;
}

void Array::copy_to(std::span<std::byte> out) const {
  if (out.size() != nbytes())
    throw LengthMismatch("copy_to", static_cast<std::int64_t>(nbytes()), std::ssize(out));
  exec::download(*this, out);
}

Scalar Array::item() const {
  if (size() != 1)
    throw ValueError(fmt::format("item: an array of shape {} is not one number", to_string(shape())));
  std::array<std::byte, sizeof(std::complex<double>)> bytes{};
  copy_to(std::span(bytes).first(nbytes()));
  return core::read_element(bytes.data(), dtype());
}

}  // namespace phalanx
