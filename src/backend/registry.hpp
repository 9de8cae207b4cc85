// The accelerators in this build, and the devices that each finds.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include <phalanx/device.hpp>

#include "backend/backend.hpp"

namespace phalanx::backend {

struct DeviceInfo {
  DeviceKind kind;
  std::string name;
  std::size_t total_bytes;
};

struct Probe {
  std::vector<DeviceInfo> devices;  ///< By ordinal.
  std::string reason;               ///< If there are none: why, and what to install.
};

[[nodiscard]] bool is_built(Accelerator accelerator);

/// Starts the accelerator's driver at the first call. Thread-safe.
[[nodiscard]] const Probe& probe(Accelerator accelerator);

/// Starts a device that `probe` found.
[[nodiscard]] std::unique_ptr<Backend> open(Device device);

}  // namespace phalanx::backend
