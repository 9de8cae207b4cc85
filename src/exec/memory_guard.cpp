// The public face of a device's memory.
#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>
#include <phalanx/memory.hpp>

#include "exec/locked.hpp"
#include "exec/recording.hpp"

namespace phalanx {
namespace {

template <class Function>
auto with_pool(Device device, const Function& function) {
  exec::Context& context = exec::context(device);
  const exec::Lock lock(context.mutex);
  return function(context.pool);
}

/// For what may run short of memory, or raise the pressure.
void change_pool(Device device, const std::function<void(memory::Pool&)>& change) {
  const exec::Recording::Pause pause;
  exec::Context& context = exec::context(device);
  exec::locked(context, [&] { change(context.pool); });
}

/// Changes a copy outside the lock, and begins again if another thread was quicker.
void change_callbacks(Device device, const std::function<void(exec::Callbacks&)>& change) {
  exec::Context& context = exec::context(device);
  while (true) {
    const std::shared_ptr<const exec::Callbacks> old = exec::callbacks(context);
    const auto changed = std::make_shared<exec::Callbacks>(*old);
    change(*changed);
    const exec::Lock lock(context.mutex);
    if (context.callbacks != old) continue;
    context.callbacks = changed;
    return;
  }
}

}  // namespace

std::string to_string(Pressure pressure) {
  constexpr std::array kNames{"none", "low", "medium", "high", "critical"};
  const auto index = static_cast<std::size_t>(pressure);
  if (index >= kNames.size()) throw ValueError(fmt::format("{} is not a pressure", index));
  return kNames[index];
}

void MemoryGuard::set_budget(std::size_t bytes) const {
  change_pool(device_, [bytes](memory::Pool& pool) { pool.set_budget(bytes); });
}

MemoryStats MemoryGuard::stats() const {
  return with_pool(device_, [](const memory::Pool& pool) { return pool.stats(); });
}

void MemoryGuard::reset_peak() const {
  with_pool(device_, [](memory::Pool& pool) { pool.reset_peak(); });
}

void MemoryGuard::empty_cache() const {
  with_pool(device_, [](memory::Pool& pool) { pool.empty_cache(); });
}

void MemoryGuard::reserve(std::size_t bytes) const {
  change_pool(device_, [bytes](memory::Pool& pool) { pool.reserve(bytes); });
}

void MemoryGuard::add_hook(std::string_view name, std::function<void(std::size_t)> callback,
                           int priority) const {
  if (!callback) throw ValueError(fmt::format("add_hook: the callback of \"{}\" is empty", name));
  const exec::Hook hook{std::string(name), std::move(callback), priority};
  change_callbacks(device_, [&](exec::Callbacks& all) {
    if (std::ranges::count(all.hooks, name, &exec::Hook::name) > 0)
      throw ValueError(fmt::format("add_hook: there is a hook named \"{}\" already; remove it first", name));
    all.hooks.insert(std::ranges::upper_bound(all.hooks, priority, {}, &exec::Hook::priority), hook);
  });
}

void MemoryGuard::remove_hook(std::string_view name) const {
  change_callbacks(device_, [&](exec::Callbacks& all) {
    if (std::erase_if(all.hooks, [&](const exec::Hook& hook) { return hook.name == name; }) == 0)
      throw ValueError(fmt::format("remove_hook: {} has no hook named \"{}\"", to_string(device_), name));
  });
}

void MemoryGuard::set_oom_policy(OomPolicy policy) const {
  if (const auto* wait = std::get_if<WaitAndRetry>(&policy); wait != nullptr && !(wait->seconds >= 0))
    throw ValueError(fmt::format("WaitAndRetry: {} is not a number of seconds to wait", wait->seconds));
  if (const auto* checkpoint = std::get_if<CheckpointAndFail>(&policy);
      checkpoint != nullptr && !checkpoint->callback)
    throw ValueError("CheckpointAndFail: the callback is empty");
  change_callbacks(device_, [&](exec::Callbacks& all) { all.policy = policy; });
}

Pressure MemoryGuard::pressure() const {
  return with_pool(device_, [](const memory::Pool& pool) { return pool.pressure(); });
}

void MemoryGuard::on_pressure(std::function<void(Pressure)> callback) const {
  change_callbacks(device_, [&](exec::Callbacks& all) { all.on_pressure = callback; });
}

void MemoryGuard::set_spill(std::size_t host_bytes) const {
  with_pool(device_, [host_bytes](memory::Pool& pool) { pool.set_spill(host_bytes); });
}

}  // namespace phalanx
