#include "backend/cpu/cpu_backend.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "backend/cpu/group_kernel.hpp"
#include "backend/cpu/host_pages.hpp"
#include "backend/cpu/interpreter.hpp"
#include "backend/cpu/lapack.hpp"
#include "backend/cpu/openblas.hpp"
#include "backend/cpu/ordering.hpp"
#include "backend/cpu/thin_products.hpp"
#include "backend/cpu/transforms.hpp"
#include "backend/cpu/workers.hpp"
#include "core/cancellation.hpp"
#include "core/settings.hpp"

namespace phalanx::backend::cpu {
namespace {

/// The bytes of a copy that are worth handing to another thread.
constexpr std::size_t kCopyGrain = 1 << 20;

class CpuBackend final : public Backend {
 public:
  CpuBackend() : workers_(core::thread_setting()), scratch_(static_cast<std::size_t>(workers_.count())) {}

  [[nodiscard]] Traits traits() const override {
    return {.host_memory = true, .page_bytes = 0, .rows_to_fill = 16};
  }
  core::MemoryInfo memory_info() override { return core::host_memory(); }

  Handle allocate(std::size_t bytes) override { return allocate_block(bytes); }
  void free(Handle memory) noexcept override { std::free(memory); }

  void upload(Handle to, std::size_t offset, std::span<const std::byte> from) override {
    std::memcpy(static_cast<std::byte*>(to) + offset, from.data(), from.size());
  }

  void download(std::span<std::byte> to, Handle from, std::size_t offset) override {
    std::memcpy(to.data(), static_cast<const std::byte*>(from) + offset, to.size());
  }

  void copy(Place to, Place from, std::size_t bytes) override {
    std::byte* target = static_cast<std::byte*>(to.memory) + to.offset;
    const std::byte* source = static_cast<const std::byte*>(from.memory) + from.offset;
    if (bytes <= kCopyGrain) return void(std::memcpy(target, source, bytes));
    workers_.share(static_cast<std::int64_t>(bytes), kCopyGrain,
                   [=](int, std::int64_t first, std::int64_t end) {
                     std::memcpy(target + first, source + first, static_cast<std::size_t>(end - first));
                   });
  }

  [[nodiscard]] std::int64_t choose_span(const kernel::Plan& plan) const override {
    return cpu::choose_span(plan);
  }

  void run(const kernel::Plan& plan, std::span<const Handle> bindings) override {
    interpret(Script(plan, workers_.count()), bindings);
  }

  PlanRoutine routine(const kernel::Plan& plan) override {
    return [this, script = Script(plan, workers_.count())](std::span<const Handle> bindings) {
      interpret(script, bindings);
    };
  }

  Work bind(kernel::Plan plan, std::vector<Handle> bindings) override {
    auto kept = std::make_shared<const kernel::Plan>(std::move(plan));
    return [kept, start = routine(*kept), bindings = std::move(bindings)] { start(bindings); };
  }

  std::unique_ptr<Kernel> compile(const kernel::ir::Program& program) override {
    return interpreted_kernel(program, workers_);
  }

  Blas* blas(DType dtype) override {
    if (!core::is_inexact(dtype)) return nullptr;
    if (core::is_narrow(dtype)) return thin_products_.get();
    if (!openblas_) openblas_ = load_openblas(workers_.count(), *thin_products_);
    if (*openblas_ != nullptr) return openblas_->get();
    return core::is_complex(dtype) ? nullptr : thin_products_.get();
  }

  Solver* solver() override {
    if (!solver_) solver_ = load_lapack(workers_);
    return solver_->get();
  }

  Fft* fft() override {
    if (!fft_) fft_ = load_transforms(workers_);
    return fft_->get();
  }

  Ordering* ordering() override { return ordering_.get(); }

  Paging* paging() override {
    if (!paging_) paging_ = host_paging();
    return paging_->get();
  }

  std::unique_ptr<Event> record() override { return nullptr; }

 private:
  void interpret(const Script& script, std::span<const Handle> bindings) {
    if (script.tasks == 1 && script.task_cost <= kLongWork) {
      Interpreter::make_room(script, scratch_[0]);
      return Interpreter(script, bindings, scratch_[0], {}).run(0, 1);
    }
    // Scattered additions collide, and go in the order given.
    const std::int64_t grain =
        script.plan.scatters() ? script.tasks : std::max<std::int64_t>(1, kGrain / script.task_cost);
    for (Scratch& scratch :
         std::span(scratch_).first(static_cast<std::size_t>(workers_.wanted(script.tasks, grain))))
      Interpreter::make_room(script, scratch);
    const core::SignalWatch watch(script.tasks > kLongWork / script.task_cost);
    const auto job = [&](int thread, std::int64_t first, std::int64_t end) {
      Interpreter(script, bindings, scratch_[static_cast<std::size_t>(thread)], watch.signalled())
          .run(first, end);
    };
    workers_.share(script.tasks, grain, std::cref(job));
    watch.check();
  }

  Workers workers_;
  std::vector<Scratch> scratch_;
  std::unique_ptr<Blas> thin_products_ = thin_products(workers_);
  std::optional<std::unique_ptr<Blas>> openblas_;
  std::optional<std::unique_ptr<Solver>> solver_;
  std::optional<std::unique_ptr<Fft>> fft_;
  std::optional<std::unique_ptr<Paging>> paging_;
  std::unique_ptr<Ordering> ordering_ = native_ordering(workers_);
};

}  // namespace

Probe probe() { return {{{DeviceKind::Cpu, core::processor_name(), core::host_memory().total_bytes}}, {}}; }

std::unique_ptr<Backend> open(int /*ordinal*/) { return std::make_unique<CpuBackend>(); }

}  // namespace phalanx::backend::cpu
