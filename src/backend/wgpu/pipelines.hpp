// Kernels on a wgpu device: from the kernel IR, and from users' own WGSL.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "backend/kernels.hpp"
#include "backend/wgpu/memory.hpp"

namespace phalanx::backend::wgpu {

/// What kernels share with their backend.
struct Launcher {
  Connection& connection;
  Batch& batch;
  Transfers& transfers;
  kernel::portable::Abilities abilities;
  std::function<void()> count_compile = [] {};
  const kernel::Plan* plan = nullptr;  ///< What is being launched, if it is a plan.
};

/// It is compiled at a launch, for the number of parts that each allocation has.
[[nodiscard]] std::unique_ptr<Kernel> make_kernel(const Launcher& launcher,
                                                  const kernel::ir::Program& program);

[[nodiscard]] std::unique_ptr<SourceKernel> make_source_kernel(const Launcher& launcher,
                                                               const std::string& name,
                                                               const std::string& source);

}  // namespace phalanx::backend::wgpu
