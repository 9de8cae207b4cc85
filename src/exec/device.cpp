// The public face of devices.
#include <phalanx/device.hpp>

#include <atomic>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>
#include <phalanx/memory.hpp>

#include "backend/registry.hpp"
#include "core/names.hpp"
#include "core/settings.hpp"
#include "exec/context.hpp"
#include "exec/discovery.hpp"
#include "exec/selection.hpp"

namespace phalanx {
namespace {

thread_local std::optional<Device> scoped_device;
std::atomic<const exec::Context*> process_default{nullptr};

const backend::DeviceInfo& info(Device device) {
  return backend::probe(device.accelerator()).devices.at(static_cast<std::size_t>(device.ordinal()));
}

Device choose_default() {
  const auto text = core::environment(core::kDeviceVariable);
  if (!text) return exec::select_best_device(core::local_rank());
  try {
    exec::check_device_syntax(*text);
  } catch (const ValueError& error) {
    throw ValueError(fmt::format("{}: {}", core::kDeviceVariable, error.what()));
  }
  return exec::select_device(*text, core::local_rank());
}

}  // namespace

std::vector<Accelerator> accelerators() {
  std::vector<Accelerator> built(core::kAccelerators.begin(), core::kAccelerators.end());
  std::erase_if(built, [](Accelerator accelerator) { return !backend::is_built(accelerator); });
  return built;
}

Device::Device(std::string_view text) : Device(exec::select_device(text, 0)) {}

DeviceKind Device::kind() const { return info(*this).kind; }

std::string Device::name() const { return info(*this).name; }

Counters Device::counters() const {
  const exec::Context& context = exec::context(*this);
  return {context.kernels_launched, context.backend->kernels_compiled()};
}

MemoryGuard Device::memory() const { return MemoryGuard(*this); }

std::vector<Device> devices() {
  std::vector<Device> all;
  for (const exec::AcceleratorReport& report : exec::survey()) {
    for (const exec::DeviceReport& found : report.devices) all.push_back(found.device);
  }
  return all;
}

Device default_device() {
  if (scoped_device) return *scoped_device;
  if (process_default.load() == nullptr) {
    const exec::Context* none = nullptr;
    process_default.compare_exchange_strong(none, &exec::context(choose_default()));
  }
  return process_default.load()->device;
}

void set_default_device(Device device) { process_default = &exec::context(device); }

DeviceScope::DeviceScope(Device device) : previous_(std::exchange(scoped_device, device)) {}

DeviceScope::~DeviceScope() { scoped_device = previous_; }

}  // namespace phalanx
