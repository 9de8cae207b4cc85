// The rules that all array functions share for their operands.
#pragma once

#include <string_view>

#include <phalanx/array.hpp>

#include "exec/graph.hpp"

namespace phalanx::ops {

/// Throws DeviceMismatch.
void check_same_device(std::string_view op, const Array& a, const Array& b);

/// The dtype that two operands combine to. A plain number has a say only if it is of a higher kind.
[[nodiscard]] DType common_dtype(const Operand& a, const Operand& b);

/// Throws OverflowError if a plain number does not fit `dtype`. The result points into `operand`.
[[nodiscard]] exec::Input as_input(const Operand& operand, DType dtype);

/// A new array with the values of `x`.
[[nodiscard]] Array cast(const Array& x, DType dtype);

}  // namespace phalanx::ops
