// Operations on complex numbers, written once as the real operations of a plan.
#pragma once

#include <array>
#include <functional>
#include <span>

#include "kernel/plan.hpp"

namespace phalanx::kernel::complex {

/// Adds a value to the plan.
using Append = std::function<ValueId(Value)>;

[[nodiscard]] bool has_formula(core::Op op);

/// The real and the imaginary part of `op`. `operands` has those of each operand in turn, all of `dtype`.
[[nodiscard]] std::array<ValueId, 2> expand(core::Op op, DType dtype, std::span<const ValueId> operands,
                                            const Append& append);

}  // namespace phalanx::kernel::complex
