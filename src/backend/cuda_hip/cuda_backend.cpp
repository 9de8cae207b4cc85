#include "backend/cuda_hip/cuda_backend.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "backend/cuda_hip/builds.hpp"
#include "backend/cuda_hip/events.hpp"
#include "backend/cuda_hip/graphs.hpp"
#include "backend/cuda_hip/launch.hpp"
#include "backend/cuda_hip/spill_streams.hpp"
#include "backend/cuda_hip/streams.hpp"
#include "backend/cuda_hip/tensor_cores.hpp"
#include "backend/cuda_hip/virtual_memory.hpp"
#include "backend/fft.hpp"
#include "backend/gpu_backend.hpp"
#include "backend/loss.hpp"
#include "backend/solver.hpp"
#include "core/cancellation.hpp"
#include "core/trace.hpp"

namespace phalanx::backend::cuda_hip {
namespace {

class VendorBackend final : public GpuBackend {
 public:
  VendorBackend(const Driver& driver, int ordinal)
      : GpuBackend({driver.attribute(ordinal, Attribute::Lanes),
                    driver.attribute(ordinal, Attribute::Processors),
                    driver.attribute(ordinal, Attribute::Threads)}),
        driver_(driver),
        builds_(driver.vendor().compiler(driver, ordinal), [this] { count_compile(); }),
        queue_(driver, ordinal),
        traits_{.page_bytes = 2 << 20,
                .rows_to_fill = shape().processors,
                .most_threads = queue_.attribute(Attribute::Threads),
                .shared_bytes = static_cast<std::size_t>(queue_.attribute(Attribute::FixedShared))},
        modules_(queue_) {}

  [[nodiscard]] Traits traits() const override { return traits_; }

  core::MemoryInfo memory_info() override {
    const Current current = queue_.enter();
    core::MemoryInfo info;
    queue_.call(driver_.memory_info, &info.free_bytes, &info.total_bytes);
    return info;
  }

  Handle allocate(std::size_t bytes) override {
    core::LateWatch::begin();
    const Current current = queue_.enter();
    Address memory{};
    return queue_.fits(driver_.allocate, &memory, bytes) ? reinterpret_cast<Handle>(memory) : nullptr;
  }

  void free(Handle memory) noexcept override {
    ignoring_loss([&] {
      const Current current = queue_.enter();
      spill_.settle();
      queue_.call(driver_.free, address_in(memory, 0));
    });
  }

  // The driver takes pageable memory at once. But the caller's may happen to be pinned, and would be read
  // later. So this waits, unless the bytes fit on the stack.
  void upload(Handle to, std::size_t offset, std::span<const std::byte> from) override {
    const Current current = queue_.enter();
    std::array<std::byte, 512> pageable{};
    const bool is_small = from.size() <= pageable.size();
    if (is_small) std::ranges::copy(from, pageable.begin());
    queue_.call(driver_.upload, address_in(to, offset), is_small ? pageable.data() : from.data(), from.size(),
                queue_.stream());
    if (!is_small) queue_.call(driver_.stream_synchronize, queue_.stream());
  }

  void download(std::span<std::byte> to, Handle from, std::size_t offset) override {
    const Current current = queue_.enter();
    queue_.call(driver_.download, to.data(), address_in(from, offset), to.size(), queue_.stream());
    queue_.call(driver_.stream_synchronize, queue_.stream());
  }

  void copy(Place to, Place from, std::size_t bytes) override {
    const Current current = queue_.enter();
    queue_.call(driver_.copy, address_in(to.memory, to.offset), address_in(from.memory, from.offset), bytes,
                queue_.stream());
  }

  std::unique_ptr<Kernel> compile(const kernel::ir::Program& program) override {
    driver_.refuse_if_gone();
    return std::make_unique<GeneratedKernel>(
        queue_, program.group_size, std::make_unique<ProgramCode>(*this, program, false),
        can_start_early(queue_) ? std::make_unique<ProgramCode>(*this, program, true) : nullptr);
  }

  std::unique_ptr<SourceKernel> compile_source(Language language, const std::string& name,
                                               const std::string& source) override {
    const bool is_ptx = language == Language::Ptx && driver_.module_load_with;
    if (!is_ptx && language != driver_.vendor().language) return nullptr;
    driver_.refuse_if_gone();
    if (is_ptx) {
      const core::trace::Span span(core::trace::Kind::Compile, name);
      const Entry entry = modules_.load_ptx(source, name);
      count_compile();
      return source_kernel(queue_, entry, name, parameters_of(queue_, entry.get()));
    }
    return builds_.finish(builds_.begin(source_unit(name, source)), [&](const Compiled& compiled) {
      return source_kernel(queue_, modules_.load(name, compiled.image, compiled.symbols.at(0)), name,
                           parameters_of(compiled));
    });
  }

  std::unique_ptr<Event> record() override {
    const Current current = queue_.enter();
    return queue_.is_idle() ? nullptr : record_event(queue_, queue_.stream());
  }

  Work as_graph(std::span<const Work> steps) override { return graphs_.build(steps); }

  Paging* paging() override {
    if (!paging_) paging_ = virtual_memory(queue_, [this] { spill_.settle(); });
    return paging_->get();
  }

  SplitProduct* split_product() override {
    if (!split_product_) split_product_ = tensor_core_product(*this, queue_);
    return split_product_->get();
  }

  HostLink* host_link() override { return &spill_; }
  Timeline* timeline() override { return &timeline_; }
  Interop* interop() override { return &streams_; }
  Solver* solver() override { return loaded(solver_, driver_.vendor().solver); }
  Fft* fft() override { return loaded(fft_, driver_.vendor().fft); }

 private:
  /// One form of a program.
  class ProgramCode final : public Code {
   public:
    ProgramCode(VendorBackend& owner, kernel::ir::Program program, bool starts_early)
        : owner_(owner), program_(std::move(program)), starts_early_(starts_early) {}

    void begin() override {
      if (build_.result.valid()) return;
      build_ = owner_.builds_.begin(
          {program_.name, kernel::cuda_source(program_, owner_.driver_.vendor().dialect, starts_early_), {}});
    }

    Entry load() override {
      begin();
      Entry entry = owner_.builds_.finish(std::exchange(build_, {}), [&](const Compiled& compiled) {
        return owner_.modules_.load(program_.name, compiled.image, kernel::cuda_entry(program_));
      });
      owner_.timeline_.restart();
      return entry;
    }

   private:
    VendorBackend& owner_;
    kernel::ir::Program program_;
    bool starts_early_;
    Build build_;
  };

  // It gains nothing from restricted pointers, so the form that starts early serves every launch.
  std::unique_ptr<Kernel> compile_plan(const kernel::ir::Program& program) override {
    driver_.refuse_if_gone();
    if (!can_start_early(queue_)) return compile(program);
    return std::make_unique<GeneratedKernel>(queue_, program.group_size, nullptr,
                                             std::make_unique<ProgramCode>(*this, program, true));
  }

  Blas* vendor_blas() override { return loaded(blas_, driver_.vendor().blas); }

  /// Loads at the first call. Null if the library is missing.
  template <class Library>
  Library* loaded(std::optional<std::unique_ptr<Library>>& library,
                  std::unique_ptr<Library> (*load)(const Queue&)) {
    if (library) return library->get();
    core::LateWatch::begin();
    driver_.refuse_if_gone();
    try {
      library = load != nullptr ? load(queue_) : nullptr;
    } catch (const core::LibraryError&) {
      library = nullptr;
    }
    return library->get();
  }

  std::unique_ptr<Stamp> stamp(Timeline::Lane lane) {
    if (queue_.is_diverted()) return nullptr;
    const Current current = queue_.enter();
    return record_stamp(queue_, spill_.stream_of(lane));
  }

  const Driver& driver_;
  Builds builds_;
  Queue queue_;
  Streams streams_{queue_};
  Timeline timeline_{[this](Timeline::Lane lane) { return stamp(lane); }};
  SpillStreams spill_{queue_, timeline_};
  Traits traits_;
  Modules modules_;
  Graphs graphs_{queue_, modules_};
  std::optional<std::unique_ptr<Paging>> paging_;
  std::optional<std::unique_ptr<Blas>> blas_;
  std::optional<std::unique_ptr<SplitProduct>> split_product_;
  std::optional<std::unique_ptr<Solver>> solver_;
  std::optional<std::unique_ptr<Fft>> fft_;
};

std::vector<DeviceInfo> list_devices(const Driver& driver) {
  int count = 0;
  driver.call(driver.device_count, &count);
  std::vector<DeviceInfo> devices;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    std::array<char, 256> name{};
    std::size_t bytes = 0;
    driver.call(driver.device_name, name.data(), static_cast<int>(name.size() - 1), driver.device(ordinal));
    driver.call(driver.device_memory, &bytes, driver.device(ordinal));
    const bool integrated = driver.attribute(ordinal, Attribute::Integrated) != 0;
    devices.push_back({integrated ? DeviceKind::Integrated : DeviceKind::Discrete, name.data(), bytes});
  }
  return devices;
}

/// The process's own, which starts at the first call.
const Driver& started_driver(Accelerator accelerator) {
  if (accelerator == Accelerator::Cuda) {
    static const Driver nvidia(kNvidia);
    return nvidia;
  }
  static const Driver amd(kAmd);
  return amd;
}

}  // namespace

Probe probe(Accelerator accelerator) {
  const Vendor& vendor = accelerator == Accelerator::Cuda ? kNvidia : kAmd;
  const std::string no_device = fmt::format("the {} driver found no device", vendor.name);
  const char* remedy = vendor.driver_remedy;
  try {
    const Driver& driver = started_driver(accelerator);
    std::vector<DeviceInfo> devices = list_devices(driver);
    if (devices.empty()) return {{}, no_device};
    remedy = vendor.compiler_remedy;
    (void)vendor.compiler(driver, 0);
    return {std::move(devices), {}};
  } catch (const core::LibraryError& error) {
    return {{}, fmt::format("{}; {}", error.what(), remedy)};
  } catch (const DriverError& error) {
    return {{}, error.code == kNoDevice ? no_device : error.what()};
  } catch (const InvalidState& error) {
    return {{}, error.what()};
  }
}

std::unique_ptr<Backend> open(Accelerator accelerator, int ordinal) {
  return open_on(started_driver(accelerator), ordinal);
}

std::unique_ptr<Backend> open_on(const Driver& driver, int ordinal) {
  driver.refuse_if_gone();
  return std::make_unique<VendorBackend>(driver, ordinal);
}

}  // namespace phalanx::backend::cuda_hip
