// Which link carries the data between some GPUs.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include <phalanx/device.hpp>

#include "backend/peers.hpp"
#include "dist/site.hpp"

namespace phalanx::dist::gpu {

inline constexpr const char* kIpcName = "device IPC";

enum class Link : std::uint8_t { Host, Ipc, Channel };

/// The same on every rank that has the same sites.
struct Choice {
  Link link = Link::Host;
  bool is_forced = false;
  const char* obstacle = nullptr;  ///< Why the sites rule out a link that is forced.

  /// For a link that cannot be had. Throws Unsupported if it is forced, and otherwise the host steps in.
  void give_up(Device device, const std::string& reason) const;
};

/// PHALANX_GPU_LINK. Throws ValueError.
[[nodiscard]] Wish link_setting();

[[nodiscard]] Choice choose(std::span<const Site> sites);

/// Of a device that has a Site.
[[nodiscard]] backend::Peers& peers_of(Device device);

}  // namespace phalanx::dist::gpu
