#include "exec/context.hpp"

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include <phalanx/errors.hpp>

#include "backend/loss.hpp"
#include "backend/registry.hpp"
#include "core/fork_guard.hpp"
#include "core/interrupt.hpp"
#include "core/library.hpp"
#include "core/settings.hpp"
#include "exec/fusion_cache.hpp"

namespace phalanx::exec {
namespace {

struct Registry {
  core::ExitMutex mutex;
  std::vector<Context*> contexts;
};

Registry& registry();

// A child has only the thread that forked, so no other may be in the middle of anything. Work on a GPU may
// look up the CPU and use it, so the GPUs' locks come first.
void lock_all() {
  Registry& all = registry();
  while (true) {
    std::vector<Context*> gpus = started_contexts();
    const std::size_t started = gpus.size();
    std::erase_if(gpus, [](const Context* context) { return context->traits.host_memory; });
    for (Context* gpu : gpus) gpu->mutex.lock();
    all.mutex.lock();
    if (all.contexts.size() == started) break;
    all.mutex.unlock();
    for (Context* gpu : gpus) gpu->mutex.unlock();
  }
  for (Context* context : all.contexts) {
    if (context->traits.host_memory) context->mutex.lock();
  }
}

void unlock_all() {
  for (Context* context : registry().contexts) context->mutex.unlock();
  registry().mutex.unlock();
}

Registry& registry() {
  static Registry& instance = []() -> Registry& {
    auto* made = new Registry;
    core::guard_fork(lock_all, unlock_all);
    core::before_exit([made] { made->mutex.drain(); });
    return *made;
  }();
  return instance;
}

// A fork does not run the handlers that are added while it is under way.
[[maybe_unused]] const bool is_guarded_from_the_load = (registry(), true);

void settle_for_exit(Context& context) {
  // Drivers, compilers and BLAS libraries crash if they shut down under a thread that is inside them.
  if (!context.mutex.drain()) return;
  const Lock lock(context.mutex);
  if (!context.has_shared_memory) return;
  // An exit handler may use that memory, and can no longer wait for the device.
  backend::ignoring_loss([&] {
    if (const auto event = context.backend->record()) core::await_for_exit([&] { return event->done(); });
  });
}

}  // namespace

Context::Context(Device device, std::unique_ptr<backend::Backend> started, std::size_t budget)
    : device(device),
      backend(std::move(started)),
      traits(backend->traits()),
      pool(device, *backend, budget),
      faults(*backend, pool),
      fusions(std::make_unique<FusionCache>()) {}

Context::~Context() = default;

Context& context(Device device) {
  // The fork handlers of a driver may take locks that the holder of a context needs.
  static std::atomic<bool> is_renewed{false};
  if (!is_renewed && !is_renewed.exchange(true)) core::renew_fork_guard();
  Registry& all = registry();
  const Lock lock(all.mutex);
  for (Context* started : all.contexts) {
    if (started->device == device) return *started;
  }
  const std::size_t budget = core::budget_setting();
  try {
    Context* started = all.contexts.emplace_back(new Context(device, backend::open(device), budget));
    core::before_exit([started] { settle_for_exit(*started); });
    return *started;
  } catch (const core::LibraryError& error) {
    throw NoAccelerator({{device.accelerator(), error.what()}});
  }
}

std::vector<Context*> started_contexts() {
  const Lock lock(registry().mutex);
  return registry().contexts;
}

std::shared_ptr<const Callbacks> callbacks(Context& context) {
  const Lock lock(context.mutex);
  return context.callbacks;
}

void wait(Context& context) {
  using Clock = std::chrono::steady_clock;
  constexpr auto kSpin = std::chrono::milliseconds(20);
  std::unique_ptr<backend::Event> event;
  {
    const Lock lock(context.mutex);
    event = context.backend->record();
  }
  if (!event) return;
  // Sleeping would add its own delay to a short wait. To a long one that delay is nothing.
  const Clock::time_point start = Clock::now();
  Clock::time_point polled = start;
  while (!event->done()) {
    core::stand_back_from_exit();
    const Clock::time_point now = Clock::now();
    if (now - start > kSpin) std::this_thread::sleep_for(std::chrono::microseconds(20));
    if (now - polled < kSpin) continue;
    core::poll_interrupt();
    polled = now;
  }
}

}  // namespace phalanx::exec
