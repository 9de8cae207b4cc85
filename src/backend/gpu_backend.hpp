// The part that all GPU backends share: from a plan to the launch of a compiled kernel.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "backend/backend.hpp"
#include "kernel/lower.hpp"

namespace phalanx::backend {

/// A compiled program.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void launch(std::int64_t groups, std::span<const Handle> buffers,
                      std::span<const core::Bits> parameters) = 0;
};

class GpuBackend : public Backend {
 public:
  [[nodiscard]] std::int64_t choose_span(const kernel::Plan& plan) const final;
  void run(const kernel::Plan& plan, std::span<const Handle> bindings) final;

 protected:
  explicit GpuBackend(kernel::GpuShape shape) : shape_(shape) {}

  [[nodiscard]] const kernel::GpuShape& shape() const { return shape_; }
  /// Throws CompileFailed.
  [[nodiscard]] virtual std::unique_ptr<Kernel> compile(const kernel::ir::Program& program) = 0;

 private:
  struct Cached {
    std::unique_ptr<Kernel> kernel;
    std::vector<kernel::Argument> arguments;
  };

  kernel::GpuShape shape_;
  std::unordered_map<std::string, Cached> kernels_;
};

}  // namespace phalanx::backend
