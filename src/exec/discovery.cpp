#include "exec/discovery.hpp"

#include "backend/registry.hpp"
#include "core/access.hpp"
#include "core/names.hpp"

namespace phalanx::exec {

void check_device_syntax(const std::string& text) { (void)core::parse_device_list(text); }

std::vector<AcceleratorReport> survey() {
  std::vector<AcceleratorReport> reports;
  for (const Accelerator accelerator : core::kAccelerators) {
    const backend::Probe& probe = backend::probe(accelerator);
    AcceleratorReport& report = reports.emplace_back(AcceleratorReport{accelerator, {}, probe.reason});
    for (const backend::DeviceInfo& info : probe.devices) {
      const Device device = detail::Access::device(accelerator, static_cast<int>(report.devices.size()));
      report.devices.push_back({device, info.kind, info.name, info.total_bytes});
    }
  }
  return reports;
}

}  // namespace phalanx::exec
