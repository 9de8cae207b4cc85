#include "exec/selection.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <phalanx/errors.hpp>

#include "backend/registry.hpp"
#include "core/access.hpp"
#include "core/names.hpp"
#include "exec/context.hpp"
#include "exec/graph.hpp"
#include "exec/recording.hpp"
#include "exec/transfer.hpp"

namespace phalanx::exec {
namespace {

/// The devices that fit a request, best first. Throws if there are none.
std::vector<Device> candidates(const core::DeviceRequest& request, int turn) {
  const backend::Probe& probe = backend::probe(request.accelerator);
  if (probe.devices.empty()) throw NoAccelerator({{request.accelerator, probe.reason}});
  std::vector<Device> found;
  for (int ordinal = 0; ordinal < std::ssize(probe.devices); ++ordinal) {
    const Device device = detail::Access::device(request.accelerator, ordinal);
    if (!request.kind || device.kind() == *request.kind) found.push_back(device);
  }
  const int wanted = request.ordinal.value_or(0);
  if (wanted < 0 || wanted >= std::ssize(found)) {
    std::string name = to_string(request.accelerator);
    if (request.kind) name.append(":").append(to_string(*request.kind));
    throw InvalidDevice(name, wanted, static_cast<int>(found.size()));
  }
  if (request.ordinal) return {found[static_cast<std::size_t>(wanted)]};
  std::ranges::stable_sort(found, {}, &Device::kind);
  const auto best = std::ranges::count(found, found[0].kind(), &Device::kind);
  std::rotate(found.begin(), found.begin() + (turn % best), found.begin() + best);
  return found;
}

/// Throws a GpuError unless the device can compile and run a kernel.
void run_test_kernel(Device device) {
  const Recording::Pause pause;
  Context& on = context(device);
  if (on.kernels_launched > 0 && !on.failed_test_kernel) {
    // It has worked, but it may have been lost since, or belong to the parent of this process.
    const Lock lock(on.mutex);
    (void)on.backend->memory_info();
    return;
  }
  try {
    std::array<std::int64_t, 3> values{};
    download(iota(device, values.size()), std::as_writable_bytes(std::span(values)));
    if (values != std::array<std::int64_t, 3>{0, 1, 2})
      throw InvalidState("the test kernel gave a wrong result");
  } catch (const BudgetExceeded&) {
    return;  // That is not the device's fault, and the user's first array will say so.
  } catch (const GpuError&) {
    on.failed_test_kernel = true;
    throw;
  }
  on.failed_test_kernel = false;
  const Lock lock(on.mutex);
  if (on.pool.has_reservation()) return;
  on.pool.empty_cache();
  on.pool.reset_peak();
}

Device first_that_works(const std::vector<core::DeviceRequest>& requests, int turn, bool hardware_only) {
  std::map<Accelerator, std::string> reasons;
  for (const core::DeviceRequest& request : requests) {
    std::string& reason = reasons[request.accelerator];
    try {
      for (const Device device : candidates(request, turn)) {
        if (hardware_only && device.kind() == DeviceKind::Software) continue;
        try {
          if (device.kind() != DeviceKind::Cpu) run_test_kernel(device);
          return device;
        } catch (const GpuError& error) {
          reason = error.what();
        }
      }
    } catch (const NoAccelerator& error) {
      reason = error.reasons.begin()->second;
    } catch (const InvalidDevice& error) {
      reason = error.what();
    }
  }
  throw NoAccelerator(std::move(reasons));
}

}  // namespace

Device select_device(std::string_view text, int turn) {
  const std::vector<core::DeviceRequest> requests = core::parse_device_list(text);
  return requests.size() == 1 ? candidates(requests[0], turn)[0] : first_that_works(requests, turn, false);
}

Device select_best_device(int turn) {
  std::vector<core::DeviceRequest> requests;
  for (const Accelerator accelerator : accelerators()) requests.push_back({accelerator, {}, {}});
  return first_that_works(requests, turn, true);
}

}  // namespace phalanx::exec
