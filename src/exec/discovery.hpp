// Which accelerators start on this machine, and why the others do not.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <phalanx/device.hpp>

namespace phalanx::exec {

struct DeviceReport {
  Device device;
  DeviceKind kind;
  std::string name;
  std::size_t total_bytes;
};

struct AcceleratorReport {
  Accelerator accelerator;
  std::vector<DeviceReport> devices;
  std::string reason;  ///< Why there are no devices, and what to install. Empty if there are some.
};

/// One report for every value of Accelerator, in this build or not. Starts the drivers, but no device.
[[nodiscard]] std::vector<AcceleratorReport> survey();

/// Throws the ValueError that `Device(text)` would for text that names no device. Starts no driver.
void check_device_syntax(const std::string& text);

}  // namespace phalanx::exec
