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

/// A new array with the values of `x`.
[[nodiscard]] Array cast(const Array& x, DType dtype);

}  // namespace phalanx::ops
