#include "backend/cuda_hip/cuda_backend.hpp"

#include <chrono>
#include <optional>
#include <thread>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "backend/cuda_hip/compiler.hpp"
#include "backend/cuda_hip/cublas.hpp"
#include "backend/cuda_hip/driver.hpp"
#include "backend/gpu_backend.hpp"
#include "core/cancellation.hpp"
#include "core/library.hpp"
#include "core/settings.hpp"
#include "kernel/cuda_source.hpp"
#include "kernel/disk_cache.hpp"

namespace phalanx::backend::cuda {
namespace {

std::uint64_t address(Handle memory) { return reinterpret_cast<std::uintptr_t>(memory); }

class CudaKernel final : public Kernel {
 public:
  CudaKernel(const Queue& queue, void* function, int group_size)
      : queue_(queue), function_(function), group_size_(static_cast<unsigned>(group_size)) {}

  void launch(std::int64_t groups, std::span<const Handle> buffers,
              std::span<const core::Bits> parameters) override {
    // The driver only reads these, though its signature does not say so.
    arguments_.clear();
    for (const Handle& buffer : buffers) arguments_.push_back(const_cast<Handle*>(&buffer));
    for (const core::Bits& parameter : parameters) arguments_.push_back(const_cast<core::Bits*>(&parameter));
    const Current current = queue_.enter();
    queue_.driver.call(queue_.driver.launch, function_, static_cast<unsigned>(groups), 1U, 1U, group_size_,
                       1U, 1U, 0U, queue_.stream, arguments_.data(), nullptr);
  }

 private:
  const Queue& queue_;
  void* function_;
  unsigned group_size_;
  std::vector<void*> arguments_;
};

class CudaEvent final : public Event {
 public:
  explicit CudaEvent(const Driver& driver) : driver_(driver) {
    driver.call(driver.event_create, &event_, unsigned{kNoTiming});
  }
  ~CudaEvent() override { driver_.event_destroy(event_); }
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;

  void record(void* stream) { driver_.call(driver_.event_record, event_, stream); }

  [[nodiscard]] bool done() const override {
    const int status = driver_.event_query(event_);
    if (status != kNotReady) driver_.check(status, driver_.event_query.name);
    return status == 0;
  }

 private:
  const Driver& driver_;
  void* event_ = nullptr;
};

class CudaBackend final : public GpuBackend {
 public:
  CudaBackend(const Driver& driver, int ordinal)
      : GpuBackend({driver.attribute(ordinal, kWarpSize), driver.attribute(ordinal, kProcessors)}),
        driver_(driver),
        queue_{driver},
        compiler_(load_compiler(driver.major()),
                  (driver.attribute(ordinal, kMajor) * 10) + driver.attribute(ordinal, kMinor)),
        cache_(core::cache_directory()) {
    // The primary context is the one that other libraries in the process share.
    driver.call(driver.context_retain, &queue_.context, driver.device(ordinal));
    const Current current = queue_.enter();
    driver.call(driver.stream_create, &queue_.stream, unsigned{kNonBlocking});
  }

  [[nodiscard]] Traits traits() const override {
    return {.host_memory = false, .page_bytes = 2 << 20, .rows_to_fill = shape().processors};
  }

  core::MemoryInfo memory_info() override {
    const Current current = queue_.enter();
    core::MemoryInfo info;
    driver_.call(driver_.memory_info, &info.free_bytes, &info.total_bytes);
    return info;
  }

  Handle allocate(std::size_t bytes) override {
    const Current current = queue_.enter();
    std::uint64_t memory = 0;
    const int status = driver_.allocate(&memory, bytes);
    if (status == kOutOfMemory) return nullptr;
    driver_.check(status, driver_.allocate.name);
    return reinterpret_cast<Handle>(memory);
  }

  // A failure here means a lost device, which the next checked call reports.
  void free(Handle memory) noexcept override {
    if (driver_.is_forked() || driver_.context_push(queue_.context) != 0) return;
    driver_.stream_synchronize(queue_.stream);
    driver_.free(address(memory));
    void* popped = nullptr;
    driver_.context_pop(&popped);
  }

  // If the caller's memory happens to be pinned, the copy reads it later. So this waits too.
  void upload(Handle to, std::size_t offset, std::span<const std::byte> from) override {
    const Current current = queue_.enter();
    driver_.call(driver_.upload, address(to) + offset, from.data(), from.size(), queue_.stream);
    driver_.call(driver_.stream_synchronize, queue_.stream);
  }

  void download(std::span<std::byte> to, Handle from, std::size_t offset) override {
    const Current current = queue_.enter();
    driver_.call(driver_.download, to.data(), address(from) + offset, to.size(), queue_.stream);
    driver_.call(driver_.stream_synchronize, queue_.stream);
  }

  Blas* vendor_blas() override {
    if (!blas_) blas_ = load_cublas(queue_);
    return blas_->get();
  }

  std::unique_ptr<Event> record() override {
    const Current current = queue_.enter();
    if (driver_.stream_query(queue_.stream) == 0) return nullptr;
    auto event = std::make_unique<CudaEvent>(driver_);
    event->record(queue_.stream);
    return event;
  }

 private:
  std::unique_ptr<Kernel> compile(const kernel::ir::Program& program) override {
    const Current current = queue_.enter();
    const std::string source = kernel::cuda_source(program);
    const std::string key = compiler_.identity() + source;
    std::optional<std::string> image = cache_.find(key);
    if (!image) {
      image = compiler_.compile(program.name, source);
      count_compile();
      cache_.insert(key, *image);
    }
    drain();
    void* module = nullptr;
    void* function = nullptr;
    int status = driver_.module_load(&module, image->data());
    if (status == 0) status = driver_.module_function(&function, module, program.name.c_str());
    if (status == 0) return std::make_unique<CudaKernel>(queue_, function, program.group_size);
    throw PtxCompileFailed(program.name, driver_.describe(status));
  }

  /// Loading a module would wait for running kernels too, but could not be interrupted, and would make a lost
  /// device look like a bad kernel.
  void drain() const {
    int status = driver_.stream_query(queue_.stream);
    const core::SignalWatch watch(status == kNotReady);
    for (; status == kNotReady; status = driver_.stream_query(queue_.stream)) {
      watch.check();
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
    driver_.check(status, driver_.stream_query.name);
  }

  const Driver& driver_;
  Queue queue_;
  Compiler compiler_;
  kernel::DiskCache cache_;
  std::optional<std::unique_ptr<Blas>> blas_;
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
    const bool integrated = driver.attribute(ordinal, kIntegrated) != 0;
    devices.push_back({integrated ? DeviceKind::Integrated : DeviceKind::Discrete, name.data(), bytes});
  }
  return devices;
}

}  // namespace

Probe probe() {
  const char* remedy = "install the NVIDIA driver";
  try {
    const Driver& driver = Driver::get();
    if (driver.major() < 12) return {{}, "the NVIDIA driver is older than CUDA 12; update it"};
    std::vector<DeviceInfo> devices = list_devices(driver);
    if (devices.empty()) return {{}, "the NVIDIA driver found no device"};
    remedy = "install the CUDA toolkit, or NVIDIA's NVRTC package from pip";
    (void)load_compiler(driver.major());
    return {std::move(devices), {}};
  } catch (const core::LibraryError& error) {
    return {{}, fmt::format("{}; {}", error.what(), remedy)};
  } catch (const DriverError& error) {
    return {{}, error.what()};
  }
}

std::unique_ptr<Backend> open(int ordinal) {
  Driver::get().refuse_fork();
  return std::make_unique<CudaBackend>(Driver::get(), ordinal);
}

}  // namespace phalanx::backend::cuda
