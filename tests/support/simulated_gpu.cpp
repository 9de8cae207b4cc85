#include "support/simulated_gpu.hpp"

#include <algorithm>
#include <stdexcept>

#include <phalanx/errors.hpp>

#include "exec/transfer.hpp"
#include "exec/view.hpp"
#include "support/ir_machine.hpp"

namespace phalanx::testing {
namespace {

class SimulatedKernel final : public backend::Kernel {
 public:
  SimulatedKernel(kernel::ir::Program program, int subgroup_size)
      : program_(std::move(program)), subgroup_size_(subgroup_size) {}

  void launch(std::int64_t groups, std::span<const backend::Handle> buffers,
              std::span<const core::Bits> parameters) override {
    std::vector<Memory*> memories;
    for (const backend::Handle buffer : buffers) memories.push_back(static_cast<Memory*>(buffer));
    run_program(program_, groups, memories, parameters, subgroup_size_);
  }

 private:
  kernel::ir::Program program_;
  int subgroup_size_;
};

}  // namespace

SimulatedGpu::SimulatedGpu(kernel::GpuShape shape, backend::Traits limits)
    : GpuBackend(shape), traits_(limits) {
  traits_.page_bytes = 2 << 20;
  traits_.rows_to_fill = shape.processors;
}

backend::Handle SimulatedGpu::allocate(std::size_t bytes) {
  if (bytes > capacity - used_) return nullptr;
  used_ += bytes;
  return new Memory(bytes, std::byte{1});
}

void SimulatedGpu::free(backend::Handle memory) noexcept {
  const std::unique_ptr<Memory> owned(static_cast<Memory*>(memory));
  used_ -= owned->size();
}

void SimulatedGpu::upload(backend::Handle to, std::size_t offset, std::span<const std::byte> from) {
  std::ranges::copy(from, static_cast<Memory*>(to)->data() + offset);
}

void SimulatedGpu::download(std::span<std::byte> to, backend::Handle from, std::size_t offset) {
  std::copy_n(static_cast<Memory*>(from)->data() + offset, to.size(), to.data());
}

void SimulatedGpu::copy(backend::Place to, backend::Place from, std::size_t bytes) {
  auto& target = *static_cast<Memory*>(to.memory);
  const auto& source = *static_cast<const Memory*>(from.memory);
  if (&target == &source) throw std::logic_error("a copy within one allocation");
  if ((to.offset | from.offset | bytes) % kCopyUnit != 0) throw std::logic_error("a misaligned copy");
  if (to.offset + bytes > target.size() || from.offset + bytes > source.size())
    throw std::logic_error("a copy out of bounds");
  std::copy_n(source.data() + from.offset, bytes, target.data() + to.offset);
}

std::unique_ptr<backend::Kernel> SimulatedGpu::compile(const kernel::ir::Program& program) {
  if (fail_compiles) throw CompileFailed(program.name, "the test asked for it");
  count_compile();
  programs.push_back(program);
  return std::make_unique<SimulatedKernel>(program, shape().subgroup_size);
}

Simulation::Simulation(kernel::GpuShape shape, backend::Traits limits)
    : context_(Device("cpu"), std::make_unique<SimulatedGpu>(shape, limits), 0) {}

Array Simulation::copy_in(const Array& x) {
  std::vector<std::byte> bytes(x.nbytes());
  x.copy_to(bytes);
  const Array result = [&] {
    const exec::Lock lock(context_.mutex);
    const exec::NodePtr node = exec::make_node(exec::Node::Kind::Stored, x.dtype(), x.shape());
    node->buffer = context_.pool.allocate(node->bytes());
    return exec::make_array(context_, node->whole());
  }();
  exec::upload(result, 0, bytes);
  return result;
}

}  // namespace phalanx::testing
