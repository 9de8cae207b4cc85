// Kernels on a wgpu device: from the kernel IR, and from users' own WGSL.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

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
};

/// A program in the IR. It is compiled at a launch, for the number of parts that each allocation has.
class ProgramKernel final : public Kernel {
 public:
  ProgramKernel(const Launcher& launcher, kernel::ir::Program program);

  void launch(std::int64_t groups, std::span<const Handle> buffers,
              std::span<const core::Bits> parameters) override;
  /// All of a launch but its start. The result must not outlive this. If the program was lowered from a
  /// `plan`, only the parts that it reaches are bound. Throws CompileFailed, and Unsupported for too many
  /// parts.
  [[nodiscard]] Dispatch prepare(std::int64_t groups, std::span<const Handle> buffers,
                                 std::span<const core::Bits> parameters, const kernel::Plan* plan);

 private:
  /// Adds the parts that the launch may use, as `split_buffers` takes them, and gives its number for them.
  int bind_parts(const Allocation& memory, int buffer, const kernel::Plan* plan,
                 std::vector<Binding>& bindings) const;
  /// The iterations in all threads. Only a plan tells how long its loops are.
  [[nodiscard]] double work(std::int64_t groups, const kernel::Plan* plan) const;
  [[nodiscard]] Pipeline compile(const std::vector<int>& parts, std::size_t slots) const;

  const Launcher& launcher_;
  const Adapter& adapter_;
  kernel::ir::Program program_;
  bool loops_;
  std::map<std::vector<int>, Pipeline> variants_;
};

[[nodiscard]] std::unique_ptr<SourceKernel> make_source_kernel(const Launcher& launcher,
                                                               const std::string& name,
                                                               const std::string& source);

}  // namespace phalanx::backend::wgpu
