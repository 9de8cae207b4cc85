// The kernel IR's atomic operations, on the host's memory.
#pragma once

#include "kernel/ir.hpp"

namespace phalanx::backend::cpu {

/// Gives the old value of `element`. Only CompareExchange looks at `expected`.
core::Bits update_atomically(kernel::ir::Atomic atomic, DType dtype, void* element, core::Bits value,
                             core::Bits expected);

}  // namespace phalanx::backend::cpu
