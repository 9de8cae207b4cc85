#include "dist/mpi/plugin_network.hpp"

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "core/exit.hpp"
#include "core/system.hpp"

namespace phalanx::dist::mpi {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kInboxBytes = 12 << 10;
constexpr std::size_t kLengthBytes = sizeof(std::int64_t);
static_assert(kLengthBytes < sizeof(Envelope));

/// A poll takes one message from each peer at a pass. Steady traffic must not keep it from returning.
constexpr int kMostPasses = 64;
/// A message that has reached this host may take a few passes to show.
constexpr int kQuietPasses = 4;
constexpr Seconds kLongAbsence = 50ms;

}  // namespace

PluginNetwork::PluginNetwork(const PhalanxMpiPlugin& plugin, int rank, int size)
    : plugin_(plugin), rank_(rank), peers_(size), next_cookie_(size), generation_(core::fork_generation()) {
  for (int peer = 0; peer < size; ++peer) {
    if (peer == rank) continue;
    peers_[peer].inbox.resize(kInboxBytes);
    start_receive(peer);
  }
}

void PluginNetwork::send(int peer, const Message& message) {
  if (is_closed_ || generation_ != core::fork_generation()) return;
  if (message.bytes().size() > kInboxBytes) {
    const Message length({}, Words{static_cast<std::int64_t>(message.body().size())});
    start_send(peer, length, length.body());
  }
  start_send(peer, message, message.bytes());
}

bool PluginNetwork::is_flushed(int peer) const { return peers_[peer].sending == 0 || peers_[peer].is_dead; }

bool PluginNetwork::poll(Listener& listener) {
  if (is_closed_) throw InvalidState("MPI has been finalized, so no group can be used any more");
  // A pass that finds nothing may cost a time slice, as an MPI on a crowded host yields. But a rank that has
  // been away must see all that has piled up before it acts on the oldest.
  const bool is_behind = now() - last_poll_ > kLongAbsence;
  bool moved = false;
  for (int pass = 0, quiet = 0; pass < (is_behind ? kMostPasses : 1) && quiet < kQuietPasses; ++pass) {
    const PhalanxMpiEvent* events = nullptr;
    int count = 0;
    if (const int error = plugin_.poll(&events, &count); error != 0)
      throw InvalidState(fmt::format("MPI has failed: {}", plugin_.explain(error)));
    quiet = count == 0 ? quiet + 1 : 0;
    moved |= count > 0;
    for (const PhalanxMpiEvent& event : std::span(events, count)) {
      if (event.cookie < peers_.size()) {
        end_receive(event, listener);
      } else {
        end_send(event);
      }
    }
  }
  last_poll_ = now();
  for (const int peer : std::exchange(unreported_deaths_, {})) listener.on_death(peer);
  return moved;
}

Seconds PluginNetwork::now() const { return std::chrono::steady_clock::now().time_since_epoch(); }

// MPI cannot wake a thread that sleeps, so naps stay a small part of the wait so far.
void PluginNetwork::pause(Seconds idle, Seconds until) {
  if (idle < 5us) return;
  if (idle < 200us) return std::this_thread::yield();
  std::this_thread::sleep_for(std::min({idle / 16, Seconds(10ms), until - now()}));
  core::stand_back_from_exit();
}

void PluginNetwork::close() {
  if (!std::exchange(is_closed_, true)) plugin_.close();
}

void PluginNetwork::start_send(int peer, const Message& owner, std::span<const std::byte> bytes) {
  if (peers_[peer].is_dead) return;
  const std::uint64_t cookie = next_cookie_++;
  sends_.emplace(cookie, Send{peer, owner});
  ++peers_[peer].sending;
  if (plugin_.send(peer, bytes.data(), static_cast<int>(bytes.size()), cookie) != 0) bury(peer);
}

void PluginNetwork::start_receive(int peer) {
  Peer& from = peers_[peer];
  const std::span<std::byte> room = from.arriving ? from.arriving->bytes() : from.inbox;
  if (plugin_.receive(peer, room.data(), static_cast<int>(room.size()), peer) != 0) bury(peer);
}

void PluginNetwork::end_send(const PhalanxMpiEvent& event) {
  const auto send = sends_.find(event.cookie);
  // MPI may still look at the memory of a request that failed, so that is kept.
  if (event.bytes < 0) return bury(send->second.peer);
  --peers_[send->second.peer].sending;
  sends_.erase(send);
}

void PluginNetwork::end_receive(const PhalanxMpiEvent& event, Listener& listener) {
  const int peer = static_cast<int>(event.cookie);
  Peer& from = peers_[peer];
  if (event.bytes < 0 || from.is_dead) return bury(peer);
  const auto bytes = static_cast<std::size_t>(event.bytes);
  if (from.arriving) {
    listener.on_message(peer, *std::exchange(from.arriving, std::nullopt));
  } else if (bytes == kLengthBytes) {
    std::int64_t length = 0;
    std::memcpy(&length, from.inbox.data(), kLengthBytes);
    from.arriving.emplace(Envelope{}, static_cast<std::size_t>(length));
  } else {
    Message message({}, bytes - sizeof(Envelope));
    std::memcpy(message.bytes().data(), from.inbox.data(), bytes);
    listener.on_message(peer, std::move(message));
  }
  start_receive(peer);
}

void PluginNetwork::bury(int peer) {
  if (!std::exchange(peers_[peer].is_dead, true)) unreported_deaths_.push_back(peer);
}

}  // namespace phalanx::dist::mpi
