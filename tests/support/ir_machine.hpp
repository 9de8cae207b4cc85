// Runs a program in the kernel IR on the CPU's machine, and checks what a GPU would not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernel/ir.hpp"

namespace phalanx::testing {

using Memory = std::vector<std::byte>;

/// Throws std::logic_error if the program breaks a rule of the IR, or its threads race on shared memory.
void run_program(const kernel::ir::Program& program, std::int64_t groups, const std::vector<Memory*>& buffers,
                 std::span<const core::Bits> parameters, int subgroup_size = 32);

}  // namespace phalanx::testing
