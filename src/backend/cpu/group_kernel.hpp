// A program in the kernel IR as a kernel of the CPU.
#pragma once

#include <memory>

#include "backend/cpu/workers.hpp"
#include "backend/kernels.hpp"
#include "kernel/ir.hpp"

namespace phalanx::backend::cpu {

/// A launch takes plain pointers, which may overlap. It throws what GroupMachine::run throws, and may have
/// written some results by then.
[[nodiscard]] std::unique_ptr<Kernel> interpreted_kernel(const kernel::ir::Program& program,
                                                         Workers& workers);

}  // namespace phalanx::backend::cpu
