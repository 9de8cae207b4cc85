// `eval`, for a caller that keeps the arrays alive and counts each instruction.
#pragma once

#include <span>

#include <phalanx/array.hpp>

namespace phalanx::exec {

void eval(std::span<const Array* const> arrays);

/// Whether it is certain that `eval` would do nothing. Takes the device's lock.
[[nodiscard]] bool is_evaluated(const Array& x);

}  // namespace phalanx::exec
