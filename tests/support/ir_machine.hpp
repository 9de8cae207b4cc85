// Runs a program in the kernel IR on the host, and checks what a GPU would not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernel/ir.hpp"

namespace phalanx::testing {

using Memory = std::vector<std::byte>;

void run_program(const kernel::ir::Program& program, std::int64_t groups, const std::vector<Memory*>& buffers,
                 std::span<const core::Bits> parameters);

}  // namespace phalanx::testing
