// A GPU in software: it runs the kernel IR a group at a time, in lockstep, and throws std::logic_error for an
// access that is out of bounds or misaligned, a race on shared memory, or a barrier that not all threads
// reach.
#pragma once

#include <memory>
#include <vector>

#include <phalanx/array.hpp>

#include "backend/gpu_backend.hpp"
#include "exec/context.hpp"

namespace phalanx::testing {

class SimulatedGpu final : public backend::GpuBackend {
 public:
  /// It sets the page size and the rows to fill itself.
  explicit SimulatedGpu(kernel::GpuShape shape = {32, 4}, backend::Traits limits = {});

  [[nodiscard]] backend::Traits traits() const override { return traits_; }
  core::MemoryInfo memory_info() override { return {capacity - used_, capacity}; }
  backend::Handle allocate(std::size_t bytes) override;
  void free(backend::Handle memory) noexcept override;
  void upload(backend::Handle to, std::size_t offset, std::span<const std::byte> from) override;
  void download(std::span<std::byte> to, backend::Handle from, std::size_t offset) override;
  void copy(backend::Place to, backend::Place from, std::size_t bytes) override;
  std::unique_ptr<backend::Kernel> compile(const kernel::ir::Program& program) override;
  std::unique_ptr<backend::Event> record() override { return nullptr; }

  std::size_t capacity = std::size_t{1} << 32U;
  bool fail_compiles = false;
  std::vector<kernel::ir::Program> programs;  ///< All that were compiled.

 private:
  backend::Traits traits_;
  std::size_t used_ = 0;
};

/// A device of its own. Arrays that are made from its arrays stay on it.
class Simulation {
 public:
  explicit Simulation(kernel::GpuShape shape = {32, 4}, backend::Traits limits = {});

  [[nodiscard]] Array copy_in(const Array& x);
  [[nodiscard]] SimulatedGpu& gpu() { return static_cast<SimulatedGpu&>(*context_.backend); }
  [[nodiscard]] exec::Context& context() { return context_; }

 private:
  exec::Context context_;
};

}  // namespace phalanx::testing
