#include "backend/wgpu/wgpu_backend.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "backend/gpu_backend.hpp"
#include "backend/host_room.hpp"
#include "backend/loss.hpp"
#include "backend/wgpu/pipelines.hpp"
#include "core/access.hpp"
#include "core/cancellation.hpp"
#include "core/exit.hpp"
#include "core/library.hpp"
#include "kernel/builder.hpp"

namespace phalanx::backend::wgpu {
namespace {

/// wgpu cuts buffers from blocks of up to this size. So a smaller one may fit although a card has nothing
/// free.
constexpr std::size_t kLargestBlock = 256 << 20;

class WgpuEvent final : public Event {
 public:
  explicit WgpuEvent(Connection& connection)
      : connection_(connection), submissions_(connection.submitted()) {}

  [[nodiscard]] bool done() const override { return connection_.is_done(submissions_); }

 private:
  Connection& connection_;
  std::uint64_t submissions_;
};

class WgpuBackend final : public GpuBackend {
 public:
  WgpuBackend(Device device, const Adapter& adapter)
      : GpuBackend(adapter.shape),
        adapter_(adapter),
        connection_(*new Connection(device, adapter)),
        batch_(*new Batch(connection_)),
        transfers_(connection_, batch_),
        launcher_{connection_, batch_, transfers_, adapter.abilities} {
    launcher_.abilities.arithmetic.fuses = driver_fuses();
    launcher_.count_compile = [this] { count_compile(); };
    if (adapter.exit_hangs_after_fork) core::skip_exit_handlers_after_fork();
    core::before_exit([&batch = batch_, &connection = connection_, generation = core::fork_generation()] {
      if (generation != core::fork_generation()) return;
      batch.stop_reminder();
      connection.settle_for_exit();
    });
  }

  [[nodiscard]] Traits traits() const override { return adapter_.traits; }

  core::MemoryInfo memory_info() override {
    if (adapter_.info.kind != DeviceKind::Discrete) return core::host_memory();
    const std::size_t total = adapter_.info.total_bytes;
    const auto told = adapter_.heap ? adapter_.heap->free_bytes() : std::nullopt;
    return {told.value_or(total - std::min(held_, total)), total};
  }

  Handle allocate(std::size_t bytes) override {
    core::LateWatch::begin();
    const bool fits = adapter_.info.kind == DeviceKind::Discrete
                          ? bytes <= kLargestBlock || bytes <= memory_info().free_bytes
                          : host_has_room(bytes);
    if (!fits) return nullptr;
    auto memory = std::make_unique<Allocation>(Allocation{{}, adapter_.abilities.part_bytes, bytes});
    for (std::size_t at = 0; at < bytes; at += memory->part_bytes) {
      memory->parts.push_back(connection_.try_buffer(kStorageUsage | kSourceUsage | kTargetUsage,
                                                     std::min(bytes - at, memory->part_bytes)));
      if (!memory->parts.back()) return nullptr;
    }
    held_ += bytes;
    return memory.release();
  }

  // wgpu keeps the memory while work uses it, so the budget would not hold without the wait.
  void free(Handle memory) noexcept override {
    const std::unique_ptr<Allocation> owned(static_cast<Allocation*>(memory));
    held_ -= owned->bytes;
    try {
      batch_.flush();
      if (!connection_.is_done(connection_.submitted())) connection_.poll_after([] {});
    } catch (const std::exception&) {
      return;  // The device is lost or its driver is gone, which the next call reports.
    }
  }

  void upload(Handle to, std::size_t offset, std::span<const std::byte> from) override {
    transfers_.upload(*static_cast<Allocation*>(to), offset, from);
  }

  void download(std::span<std::byte> to, Handle from, std::size_t offset) override {
    transfers_.download(to, *static_cast<Allocation*>(from), offset);
  }

  void copy(Place to, Place from, std::size_t bytes) override {
    transfers_.copy(*static_cast<Allocation*>(to.memory), to.offset, *static_cast<Allocation*>(from.memory),
                    from.offset, bytes);
  }

  Work bind(kernel::Plan plan, std::vector<Handle> bindings) override {
    return [this, ready = std::make_shared<const Dispatch>(dispatch(prepare(plan), plan, bindings))] {
      batch_.start(*ready);
    };
  }

  std::unique_ptr<Kernel> compile(const kernel::ir::Program& program) override {
    return std::make_unique<ProgramKernel>(launcher_, program);
  }

  std::unique_ptr<SourceKernel> compile_source(Language language, const std::string& name,
                                               const std::string& source) override {
    return language == Language::Wgsl ? make_source_kernel(launcher_, name, source) : nullptr;
  }

  std::unique_ptr<Event> record() override {
    batch_.flush();
    return std::make_unique<WgpuEvent>(connection_);
  }

 private:
  void start(const Launch& launch, const kernel::Plan& plan, std::span<const Handle> bindings) override {
    batch_.start(dispatch(launch, plan, bindings));
  }

  static Dispatch dispatch(const Launch& launch, const kernel::Plan& plan, std::span<const Handle> bindings) {
    return static_cast<ProgramKernel*>(launch.kernel)
        ->prepare(launch.groups, bindings, launch.parameters, &plan);
  }

  /// Vulkan leaves open whether a multiply-add rounds once.
  bool driver_fuses() {
    kernel::ir::Builder b("fuses", 1);
    const int results = b.add_buffer({DType::Float32, true});
    const kernel::ir::Id x = b.add_parameter(DType::Float32);
    b.store(results, b.integer(DType::Int32, 0), b.multiply_add(x, x, b.add_parameter(DType::Float32)));
    Allocation memory{{}, sizeof(float), sizeof(float)};
    memory.parts.push_back(connection_.buffer(kStorageUsage | kSourceUsage, sizeof(float)));
    const std::array<Handle, 1> buffers{&memory};
    ProgramKernel(launcher_, std::move(b).finish())
        .launch(1, buffers, std::array{core::to_bits(1 + 0x1p-12F), core::to_bits(-1 - 0x1p-11F)});
    float result = 0;
    transfers_.download(std::as_writable_bytes(std::span(&result, 1)), memory, 0);
    return result == 0x1p-24F;
  }

  const Adapter& adapter_;
  Connection& connection_;  ///< wgpu's callbacks may reach it at any time, so it is never freed.
  Batch& batch_;            ///< Likewise its own thread.
  Transfers transfers_;
  Launcher launcher_;
  std::size_t held_ = 0;
};

}  // namespace

Probe probe(Accelerator accelerator) {
  try {
    const Adapters& found = adapters(accelerator);
    if (found.usable.empty()) return {{}, found.reason};
    Probe result;
    for (const Adapter& adapter : found.usable) result.devices.push_back(adapter.info);
    return result;
  } catch (const core::LibraryError& error) {
    return {{},
            fmt::format("{}; install wgpu-native {}, which pip brings with phalanx[wgpu]", error.what(),
                        kMajorVersion)};
  }
}

std::unique_ptr<Backend> open(Accelerator accelerator, int ordinal) {
  const Adapters& found = adapters(accelerator);
  refuse_if_gone(to_string(accelerator), found.generation);
  return std::make_unique<WgpuBackend>(detail::Access::device(accelerator, ordinal),
                                       found.usable.at(static_cast<std::size_t>(ordinal)));
}

}  // namespace phalanx::backend::wgpu
