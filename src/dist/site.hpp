// Which GPU a rank's array lies on, as the other ranks are told.
#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>

#include <phalanx/device.hpp>

namespace phalanx::dist {

/// The link that a rank insists on, if any.
// NOLINTNEXTLINE(performance-enum-size): it fills a Site
enum class Wish : std::uint32_t { Auto, Channel, Ipc, Host };

/// It travels in headers as its bytes.
struct Site {
  std::uint64_t host = 0;    ///< Equal for processes that can share a GPU's memory.
  std::uint64_t card = 0;    ///< Equal for processes on one GPU.
  std::uint32_t vendor = 0;  ///< Equal for GPUs that one library can link.
  Wish wish = Wish::Auto;
};
static_assert(std::has_unique_object_representations_v<Site> && sizeof(Site) % 8 == 0);

/// Nothing for a device whose data always goes through the host. It is cheap after the first call for a
/// device, and loads no library. Throws ValueError for a bad setting. Thread-safe.
[[nodiscard]] std::optional<Site> site_of(Device device);

}  // namespace phalanx::dist
