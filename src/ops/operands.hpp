// The rules that all array functions share for their operands.
#pragma once

#include <optional>
#include <string_view>

#include <phalanx/array.hpp>

#include "exec/graph.hpp"

namespace phalanx::ops {

[[nodiscard]] Device or_default(const std::optional<Device>& device);

/// Throws DeviceMismatch.
void check_same_device(std::string_view op, const Array& a, const Array& b);

/// As `result_type`, with `op` in its error.
[[nodiscard]] DType promote(std::string_view op, DType a, DType b);

/// The dtype that two operands combine to. A plain number has a say only if it is of a higher kind.
[[nodiscard]] DType common_dtype(std::string_view op, const Operand& a, const Operand& b);

/// Throws OverflowError if a plain number does not fit `dtype`. The result points into `operand`.
[[nodiscard]] exec::Input as_input(const Operand& operand, DType dtype);

using exec::cast;

/// The dtype of sums and products: 64 bits for bool and integers.
[[nodiscard]] DType total_dtype(DType dtype);
/// The dtype of results that have fractions: float32 for bool and integers.
[[nodiscard]] DType inexact(DType dtype);
/// Of a real float, with the hidden one.
[[nodiscard]] int significant_bits(DType dtype);

/// Throws ValueError if `x` is a broadcast view.
void check_assignable(const Array& x);
/// Starts the work of `x`, and gives it.
[[nodiscard]] Array evaluated(const Array& x);

}  // namespace phalanx::ops
