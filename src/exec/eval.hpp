// `eval`, for a caller that keeps the arrays alive and counts each instruction.
#pragma once

#include <span>

#include <phalanx/array.hpp>

namespace phalanx::exec {

void eval(std::span<const Array* const> arrays);

}  // namespace phalanx::exec
