// What the rest of the library asks of one device.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "backend/kernels.hpp"
#include "core/system.hpp"
#include "kernel/ir.hpp"
#include "kernel/plan.hpp"

namespace phalanx::backend {

class Fft;
class HostLink;
class Interop;
class Ordering;
class Paging;
class Solver;
class SplitProduct;
class Timeline;

/// Starts the same work on the same memory at each call. Only the call needs the device's lock. It may be
/// dropped while the work runs.
using Work = std::function<void()>;
/// Likewise, but each call gives one allocation for each binding of a plan.
using PlanRoutine = std::function<void(std::span<const Handle>)>;

/// So many bytes into an allocation.
struct Place {
  Handle memory = nullptr;
  std::size_t offset = 0;
};

/// `c = a b` for each of `batch` pairs. `c` is dense and row-major. Offsets and strides count elements.
struct Gemm {
  struct Matrix {
    Handle memory = nullptr;
    std::int64_t offset = 0;
    std::int64_t leading = 0;  ///< The stride between rows, or between columns if transposed. The other is 1.
    bool transposed = false;
    std::int64_t batch_stride = 0;
  };

  DType dtype = DType::Float32;
  std::int64_t batch = 1;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  Matrix a;
  Matrix b;
  Handle c = nullptr;
  bool allows_tf32 = false;  ///< Only with float32.
};

/// A matrix product, with extents and leading strides that fit in 31 bits.
class Blas {
 public:
  virtual ~Blas() = default;
  [[nodiscard]] virtual const char* name() const = 0;
  /// A vendor's library may lack a dtype on some devices.
  [[nodiscard]] virtual bool takes(DType /*dtype*/) const { return true; }
  /// If not, it ignores Gemm::allows_tf32.
  [[nodiscard]] virtual bool has_tf32() const { return false; }
  /// Whether it beats a fused sum of products where a result is small or has very few rows or columns.
  [[nodiscard]] virtual bool suits_thin_products() const { return true; }
  /// Whether it is meant for all other products.
  [[nodiscard]] virtual bool suits_wide_products() const { return true; }
  /// The workspace that would help. It can do with none, unless `needs_workspace`.
  [[nodiscard]] virtual std::size_t wanted_workspace(const Gemm& gemm) const = 0;
  [[nodiscard]] virtual bool needs_workspace(const Gemm& /*gemm*/) const { return false; }
  virtual void multiply(const Gemm& gemm, Handle workspace, std::size_t workspace_bytes) = 0;
};

/// Marks a point in a device's work. Thread-safe.
class Event {
 public:
  virtual ~Event() = default;
  [[nodiscard]] virtual bool done() const = 0;
};

struct Traits {
  bool host_memory = false;       ///< A Handle is a plain pointer, and work is done when its call returns.
  std::size_t page_bytes = 0;     ///< The driver rounds requests above half of this up to a multiple of it.
  std::int64_t rows_to_fill = 0;  ///< With fewer rows than this, a plan leaves much of the device idle.
  bool float64 = true;            ///< Every device has all the other dtypes.
  int most_threads = 1024;        ///< In a group.
  std::size_t shared_bytes = 48 << 10;  ///< Of a group.
  int binding_slots = 1 << 20;          ///< A launch takes this many at most.
  std::size_t slot_bytes = 0;  ///< An allocation takes one slot for each run of so many bytes. 0 is no limit.
};

/// Work runs in the order of the calls. One thread at a time may call, except where it says otherwise.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual Traits traits() const = 0;
  [[nodiscard]] virtual core::MemoryInfo memory_info() = 0;

  /// Null if the device is full. Aligned for any access. Only the ledger calls this and `free`.
  [[nodiscard]] virtual Handle allocate(std::size_t bytes) = 0;
  /// Work that uses the memory may still be running.
  virtual void free(Handle memory) noexcept = 0;

  /// The host's memory may change as soon as these return. `download` waits.
  virtual void upload(Handle to, std::size_t offset, std::span<const std::byte> from) = 0;
  virtual void download(std::span<std::byte> to, Handle from, std::size_t offset) = 0;

  /// Between two allocations, in order with other work. Offsets and the length are multiples of kCopyUnit.
  virtual void copy(Place to, Place from, std::size_t bytes) = 0;
  static constexpr std::size_t kCopyUnit = 4;

  /// The span by which to split `plan`, or 0.
  [[nodiscard]] virtual std::int64_t choose_span(const kernel::Plan& plan) const = 0;
  /// Starts a finished plan on one allocation for each binding. If this throws, nothing was written, unless
  /// it was cancelled.
  virtual void run(const kernel::Plan& plan, std::span<const Handle> bindings) = 0;
  /// As `run`, for many calls, with all that depends on the plan alone done now. `plan` stays as it is for as
  /// long as the result is called.
  [[nodiscard]] virtual PlanRoutine routine(const kernel::Plan& plan) {
    return [this, &plan](std::span<const Handle> bindings) { run(plan, bindings); };
  }
  /// As `run`, for later, with as much as possible done now.
  [[nodiscard]] virtual Work bind(kernel::Plan plan, std::vector<Handle> bindings) {
    return [this, plan = std::move(plan), bindings = std::move(bindings)] { run(plan, bindings); };
  }
  /// One native graph of `steps`, which outlive it, and none of which is started now. They only launch
  /// kernels, multiply and copy. Empty if the device has no graphs.
  [[nodiscard]] virtual Work as_graph(std::span<const Work> /*steps*/) { return {}; }

  /// Null if there is none for this dtype.
  [[nodiscard]] virtual Blas* blas(DType dtype) = 0;
  /// Each is null if the device has none.
  [[nodiscard]] virtual SplitProduct* split_product() { return nullptr; }
  [[nodiscard]] virtual Solver* solver() { return nullptr; }
  [[nodiscard]] virtual Fft* fft() { return nullptr; }
  [[nodiscard]] virtual Interop* interop() { return nullptr; }
  [[nodiscard]] virtual Ordering* ordering() { return nullptr; }
  [[nodiscard]] virtual Paging* paging() { return nullptr; }
  [[nodiscard]] virtual HostLink* host_link() { return nullptr; }
  [[nodiscard]] virtual Timeline* timeline() { return nullptr; }

  /// Throws CompileFailed, here or at a launch.
  [[nodiscard]] virtual std::unique_ptr<Kernel> compile(const kernel::ir::Program& program) = 0;
  /// The kernel `name` of `source`. Null if the device does not take that language. Throws CompileFailed.
  [[nodiscard]] virtual std::unique_ptr<SourceKernel> compile_source(Language /*language*/,
                                                                     const std::string& /*name*/,
                                                                     const std::string& /*source*/) {
    return nullptr;
  }

  /// An event after all work so far, or null if that is known to be done.
  [[nodiscard]] virtual std::unique_ptr<Event> record() = 0;

  /// Any thread may read this.
  [[nodiscard]] std::uint64_t kernels_compiled() const { return kernels_compiled_; }

 protected:
  void count_compile() { ++kernels_compiled_; }

 private:
  std::atomic<std::uint64_t> kernels_compiled_{0};
};

}  // namespace phalanx::backend
