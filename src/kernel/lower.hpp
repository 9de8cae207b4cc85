// Turns a plan and its schedule into a program in the kernel IR.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernel/ir.hpp"
#include "kernel/plan.hpp"
#include "kernel/schedule.hpp"

namespace phalanx::kernel {

/// Gives one scalar argument of a launch.
using Argument = std::function<core::Bits(const Plan&, const Geometry&)>;

struct Lowered {
  ir::Program program;  ///< Its buffers are the plan's bindings.
  std::vector<Argument> arguments;
};

[[nodiscard]] Lowered lower(const Plan& plan, const Schedule& schedule, const GpuShape& gpu);

/// Plans with equal keys lower to the same program. Sizes, offsets, constants and most strides are left out.
[[nodiscard]] std::string kernel_key(const Plan& plan, const Schedule& schedule);

}  // namespace phalanx::kernel
