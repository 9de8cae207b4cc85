// All that the library keeps for one started device.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include <phalanx/device.hpp>

#include "backend/backend.hpp"
#include "core/exit.hpp"
#include "exec/callbacks.hpp"
#include "exec/faults.hpp"
#include "exec/orphans.hpp"
#include "memory/pool.hpp"

namespace phalanx::exec {

class FusionCache;

struct Context {
  Context(Device device, std::unique_ptr<backend::Backend> started, std::size_t budget);
  ~Context();

  const Device device;
  const unsigned generation = core::fork_generation();
  /// Guards the members below, and every node on the device: even copying or dropping a pointer to one.
  /// Dropping the last handle to an Array takes it, so that must not happen while it is held.
  core::ExitMutex mutex;
  const std::unique_ptr<backend::Backend> backend;
  const backend::Traits traits;
  memory::Pool pool;
  FaultTable faults;
  Orphans orphans{*this};
  const std::unique_ptr<FusionCache> fusions;
  std::shared_ptr<const Callbacks> callbacks = std::make_shared<const Callbacks>();
  std::uint64_t evaluations = 0;
  bool has_shared_memory = false;  ///< Imported or exported, at any time.
  std::atomic<std::uint64_t> kernels_launched{0};
  std::atomic<bool> failed_test_kernel{false};
};

using Lock = std::scoped_lock<core::ExitMutex>;

/// Starts the device the first time. Contexts last as long as the process, since arrays may.
[[nodiscard]] Context& context(Device device);

/// Those that have been started.
[[nodiscard]] std::vector<Context*> started_contexts();

/// Takes the lock.
[[nodiscard]] std::shared_ptr<const Callbacks> callbacks(Context& context);

/// Waits for the work that has been started. The caller must not hold the lock, so that the wait can be
/// interrupted.
void wait(Context& context);

}  // namespace phalanx::exec
