#include "ops/operands.hpp"

#include <string>

#include <phalanx/errors.hpp>
#include <phalanx/eval.hpp>

#include "exec/view.hpp"

namespace phalanx::ops {

Device or_default(const std::optional<Device>& device) { return device ? *device : default_device(); }

void check_same_device(std::string_view op, const Array& a, const Array& b) {
  if (exec::view_of(a).context().device != exec::view_of(b).context().device)
    throw DeviceMismatch(std::string(op), a.device(), b.device());
}

DType promote(std::string_view op, DType a, DType b) {
  if (a == b) return a;
  try {
    return result_type(a, b);
  } catch (const TypeError& error) {
    throw TypeError(std::string(op) + ": " + error.what());
  }
}

DType common_dtype(std::string_view op, const Operand& a, const Operand& b) {
  if (a.array() != nullptr && b.array() != nullptr)
    return promote(op, a.array()->dtype(), b.array()->dtype());
  if (b.array() != nullptr) return common_dtype(op, b, a);
  const DType first =
      a.array() != nullptr ? a.array()->dtype() : core::default_dtype(core::kind_of(*a.scalar()));
  return core::with_number(first, core::kind_of(*b.scalar()));
}

exec::Input as_input(const Operand& operand, DType dtype) {
  if (operand.array() != nullptr) return {dtype, operand.array()};
  const Scalar number = *operand.scalar();
  if (!number.is_complex() || !core::is_complex(dtype)) return {dtype, nullptr, core::encode(number, dtype)};
  const auto value = number.as<std::complex<double>>();
  return {dtype, nullptr, core::encode(value.real(), dtype), core::encode(value.imag(), dtype)};
}

DType total_dtype(DType dtype) {
  if (core::is_inexact(dtype)) return dtype;
  return core::is_unsigned(dtype) ? DType::UInt64 : DType::Int64;
}

DType inexact(DType dtype) { return core::is_inexact(dtype) ? dtype : DType::Float32; }

int significant_bits(DType dtype) {
  if (dtype == DType::Float16) return 11;
  if (dtype == DType::BFloat16) return 8;
  return dtype == DType::Float32 ? 24 : 53;
}

void check_assignable(const Array& x) {
  if (x.size() == 0 || !exec::is_broadcast(x)) return;
  throw ValueError(
      "assign: a broadcast view cannot be written to, since its elements share memory; copy it first");
}

Array evaluated(const Array& x) {
  eval(x);
  return x;
}

}  // namespace phalanx::ops
