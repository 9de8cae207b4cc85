// Accelerators and devices as text.
#include "core/names.hpp"

#include <algorithm>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <phalanx/errors.hpp>

#include "core/text.hpp"

namespace phalanx {
namespace {
constexpr std::array<std::string_view, 5> kAcceleratorNames{"cuda", "rocm", "vulkan", "metal", "cpu"};
constexpr std::array<std::string_view, 4> kKindNames{"discrete", "integrated", "software", "cpu"};

struct OtherName {
  std::string_view name;
  std::string_view ours;
};

// What other libraries call them.
constexpr auto kOtherNames = std::to_array<OtherName>({{"gpu", "cuda,rocm,vulkan,metal"},
                                                       {"nvidia", "cuda"},
                                                       {"amd", "rocm"},
                                                       {"hip", "rocm"},
                                                       {"mps", "metal"},
                                                       {"wgpu", "vulkan,metal"},
                                                       {"webgpu", "vulkan,metal"},
                                                       {"host", "cpu"}});

/// The end of a message about a name that is no accelerator's.
std::string advice_on(const std::string& name) {
  if (const auto* other = std::ranges::find(kOtherNames, name, &OtherName::name); other != kOtherNames.end())
    return fmt::format(". For that device, write '{}'", other->ours);
  if (core::parse_int(name)) return fmt::format(". A number follows its accelerator, as in 'cuda:{}'", name);
  for (const std::string_view known : kAcceleratorNames) {
    if (!name.starts_with(known)) continue;
    const std::size_t next = name.find_first_not_of(" -_/;.=", known.size());
    if (next == std::string::npos || name[next] == ':') break;
    const std::string rest = name.substr(next);
    if (core::parse_int(rest)) return fmt::format(". A colon comes before the number: '{}:{}'", known, rest);
    if (next > known.size()) return ". A colon comes before a kind, and commas part the devices of a list";
  }
  return "";
}
}  // namespace

std::string to_string(Accelerator accelerator) {
  return std::string(kAcceleratorNames.at(static_cast<std::size_t>(accelerator)));
}

Accelerator parse_accelerator(std::string_view text) {
  for (const Accelerator accelerator : core::kAccelerators) {
    if (to_string(accelerator) == core::normalized(text)) return accelerator;
  }
  throw ValueError(fmt::format("unknown accelerator {}; the valid names are {}{}", core::in_quotes(text),
                               fmt::join(kAcceleratorNames, ", "), advice_on(core::normalized(text))));
}

std::string to_string(DeviceKind kind) { return std::string(kKindNames.at(static_cast<std::size_t>(kind))); }

std::string to_string(Device device) {
  return fmt::format("{}:{}", to_string(device.accelerator()), device.ordinal());
}

namespace core {

std::vector<DeviceRequest> parse_device_list(std::string_view text) {
  std::vector<DeviceRequest> requests;
  for (const std::string& entry : split(text, ',')) {
    if (trimmed(entry).empty()) continue;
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
            "{} is not a device; write ACCELERATOR[:KIND][:NUMBER], such as cuda:1. The kinds are {}",
            in_quotes(entry), fmt::join(kKindNames, ", ")));
      }
    }
    requests.push_back(request);
  }
  if (requests.empty())
    throw ValueError(
        fmt::format("{} names no device; write one such as cpu, cuda or cuda:1", in_quotes(text)));
  return requests;
}

}  // namespace core
}  // namespace phalanx
