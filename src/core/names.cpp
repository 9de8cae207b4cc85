// Accelerators and devices as text.
#include "core/names.hpp"

#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <phalanx/errors.hpp>

#include "core/text.hpp"

namespace phalanx {
namespace {
constexpr std::array<std::string_view, 5> kAcceleratorNames{"cuda", "rocm", "vulkan", "metal", "cpu"};
constexpr std::array<std::string_view, 4> kKindNames{"discrete", "integrated", "software", "cpu"};
}  // namespace

std::string to_string(Accelerator accelerator) {
  return std::string(kAcceleratorNames.at(static_cast<std::size_t>(accelerator)));
}

Accelerator parse_accelerator(std::string_view text) {
  for (const Accelerator accelerator : core::kAccelerators) {
    if (to_string(accelerator) == core::normalized(text)) return accelerator;
  }
  throw ValueError(fmt::format("unknown accelerator '{}'; the valid names are {}", text,
                               fmt::join(kAcceleratorNames, ", ")));
}

std::string to_string(DeviceKind kind) { return std::string(kKindNames.at(static_cast<std::size_t>(kind))); }

std::string to_string(Device device) {
  return fmt::format("{}:{}", to_string(device.accelerator()), device.ordinal());
}

namespace core {

std::vector<DeviceRequest> parse_device_list(std::string_view text) {
  std::vector<DeviceRequest> requests;
  for (const std::string& entry : split(text, ',')) {
    const std::vector<std::string> parts = split(entry, ':');
    DeviceRequest request{parse_accelerator(parts[0]), {}, {}};
    for (std::size_t i = 1; i < parts.size(); ++i) {
      const std::string part = normalized(parts[i]);
      const auto* kind = std::ranges::find(kKindNames, part);
      if (i == 1 && kind != kKindNames.end()) {
        request.kind = static_cast<DeviceKind>(kind - kKindNames.begin());
      } else if (i + 1 == parts.size() && parse_int(part)) {
        request.ordinal = parse_int(part);
      } else {
        throw ValueError(fmt::format(
            "'{}' is not a device; write ACCELERATOR[:KIND][:NUMBER], such as cuda:1. The kinds are {}",
            entry, fmt::join(kKindNames, ", ")));
      }
    }
    requests.push_back(request);
  }
  return requests;
}

}  // namespace core
}  // namespace phalanx
