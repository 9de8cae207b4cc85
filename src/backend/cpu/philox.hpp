// The loops of the two operations behind random numbers.
#pragma once

#include "backend/cpu/vector_ops.hpp"

namespace phalanx::backend::cpu {

/// Null unless `op` is Philox or MultiplyHigh.
[[nodiscard]] MapLoop random_loop(core::Op op);

}  // namespace phalanx::backend::cpu
