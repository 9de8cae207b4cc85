// The part that all GPU backends share: from a plan to the launch of a compiled kernel.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "backend/backend.hpp"
#include "backend/host_link.hpp"
#include "backend/ordering.hpp"
#include "kernel/lower.hpp"

namespace phalanx::backend {

class GpuBackend : public Backend {
 public:
  [[nodiscard]] std::int64_t choose_span(const kernel::Plan& plan) const final;
  void run(const kernel::Plan& plan, std::span<const Handle> bindings) final;
  [[nodiscard]] PlanRoutine routine(const kernel::Plan& plan) final;
  [[nodiscard]] Work bind(kernel::Plan plan, std::vector<Handle> bindings) override;
  [[nodiscard]] Blas* blas(DType dtype) final;
  [[nodiscard]] Ordering* ordering() final;
  /// Copies with `upload` and `download`.
  [[nodiscard]] HostLink* host_link() override;

 protected:
  /// How a plan is launched. The kernel lasts as long as the backend.
  struct Launch {
    Kernel* kernel;
    std::int64_t groups;
    std::vector<core::Bits> parameters;
  };

  explicit GpuBackend(kernel::GpuShape shape) : shape_(shape) {}

  [[nodiscard]] const kernel::GpuShape& shape() const { return shape_; }
  /// Compiles the kernel if it is new, or begins to.
  [[nodiscard]] Launch prepare(const kernel::Plan& plan);
  /// `launch` is that of `plan`.
  virtual void start(const Launch& launch, const kernel::Plan& plan, std::span<const Handle> bindings);
  /// As `compile`, for the program of a plan, which orders its own loads.
  [[nodiscard]] virtual std::unique_ptr<Kernel> compile_plan(const kernel::ir::Program& program) {
    return compile(program);
  }
  /// The vendor's library for real and complex floats, or null.
  [[nodiscard]] virtual Blas* vendor_blas() { return nullptr; }

 private:
  struct Cached {
    std::unique_ptr<Kernel> kernel;
    std::vector<kernel::Argument> arguments;
  };

  kernel::GpuShape shape_;
  std::unique_ptr<Blas> portable_blas_;
  std::unique_ptr<Ordering> ordering_;
  std::unique_ptr<HostLink> plain_link_;
  std::unordered_map<std::string, Cached> kernels_;
};

}  // namespace phalanx::backend
