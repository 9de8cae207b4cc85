#include "dist/gpu/connections.hpp"

#include <phalanx/errors.hpp>

namespace phalanx::dist::gpu {

std::byte* Connections::open(const Choice& choice, Device device, const backend::PeerKey& key) {
  try {
    if (!opened.contains(key)) opened.emplace(key, peers_of(device).open(key));
    return static_cast<std::byte*>(opened.at(key).get());
  } catch (const DriverError& error) {
    choice.give_up(device, error.what());
    return nullptr;
  }
}

Note ipc_greeting(const Choice& choice, Device device, Depot& depot) {
  try {
    return {.is_able = 1, .depot_bytes = depot.bytes(), .key = depot.key()};
  } catch (const DriverError& error) {
    choice.give_up(device, error.what());
    return {};
  }
}

Note channel_greeting(const Choice& choice, Device device, const KeptChannel& kept) {
  if (const auto obstacle = peers_of(device).channel_obstacle()) {
    choice.give_up(device, *obstacle);
    return {};
  }
  return {.is_able = 1,
          .has_channel = kept.channel && kept.device == device ? 1U : 0U,
          .depot_bytes = Depot::most_bytes(device)};
}

}  // namespace phalanx::dist::gpu
