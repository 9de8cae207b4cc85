// What the links of one group keep from call to call, and what their ends tell each other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <type_traits>

#include <phalanx/device.hpp>

#include "backend/peers.hpp"
#include "dist/gpu/choice.hpp"
#include "dist/gpu/depot.hpp"

namespace phalanx::dist::gpu {

/// It travels as its bytes.
struct Note {
  std::uint64_t is_able = 0;      ///< To use the link.
  std::uint64_t is_done = 0;      ///< With the present step.
  std::uint64_t has_channel = 0;  ///< From an earlier call.
  std::uint64_t depot_bytes = 0;  ///< The most that this end will hold.
  backend::PeerKey key{};
};
static_assert(std::is_trivially_copyable_v<Note>);

/// A channel between calls. A call takes it out, and puts it back only if it ends well, so that it is aborted
/// however else the call ends. It is used again only if every member still has its end.
struct KeptChannel {
  std::optional<Device> device;
  std::unique_ptr<backend::Channel> channel;
};

struct Connections {
  /// The depot of a peer. Null if it cannot be opened, unless the choice is forced.
  [[nodiscard]] std::byte* open(const Choice& choice, Device device, const backend::PeerKey& key);

  std::map<backend::PeerKey, std::shared_ptr<void>> opened;
  KeptChannel whole_group;
  std::map<int, KeptChannel> to;
  std::map<int, KeptChannel> from;
  bool turn_is_taken = false;  ///< By a send or a receive that is using its channel.
};

// These two throw where a forced link cannot be had.

/// Offers a depot to the peers on this card.
[[nodiscard]] Note ipc_greeting(const Choice& choice, Device device, Depot& depot);
[[nodiscard]] Note channel_greeting(const Choice& choice, Device device, const KeptChannel& kept);

}  // namespace phalanx::dist::gpu
