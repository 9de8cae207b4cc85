// The syntax of device names.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include <phalanx/device.hpp>

namespace phalanx::core {

/// Every accelerator, in this build or not, in order of preference.
inline constexpr std::array kAccelerators{Accelerator::Cuda, Accelerator::Rocm, Accelerator::Vulkan,
                                          Accelerator::Metal, Accelerator::Cpu};

struct DeviceRequest {
  Accelerator accelerator;
  std::optional<DeviceKind> kind;
  std::optional<int> ordinal;  ///< Counts among the devices of `kind`, if there is one.
};

/// Reads entries such as "cuda:discrete:1", separated by commas. Throws ValueError.
[[nodiscard]] std::vector<DeviceRequest> parse_device_list(std::string_view text);

}  // namespace phalanx::core
