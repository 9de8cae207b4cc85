// How a GPU reaches the GPUs of other processes.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "backend/kernels.hpp"

namespace phalanx::backend {

/// What another process needs to open shared memory, or to join a channel. It travels as its bytes.
using PeerKey = std::array<std::byte, 128>;

/// This process's end of a communicator of the vendor's library. One thread at a time may call, and needs no
/// lock. After an error it is good only for dropping, which gives up what is under way and does not wait.
class Channel {
 public:
  struct Transfer {
    int peer;
    void* memory;
    std::size_t bytes;
  };

  virtual ~Channel() = default;

  /// Whether it has joined the others, and finished what was started. It does not wait. Throws DriverError.
  [[nodiscard]] virtual bool is_idle() = 0;

  /// Starts all of these at once, after the device's work so far. The channel is idle, and each peer starts
  /// the other end of each. `owner` is held for as long as the memory may be touched. Throws DriverError.
  ///
  /// Until they finish, a kernel waits for the peers, and so does any call that makes the driver wait for the
  /// whole device, as freeing memory and loading a kernel do. So the caller must not take the device's lock.
  virtual void start(std::span<const Transfer> sends, std::span<const Transfer> receives,
                     std::shared_ptr<const void> owner) = 0;
};

/// Thread-safe, and needs no lock. Its functions throw DriverError.
class Peers {
 public:
  virtual ~Peers() = default;

  /// Equal for the processes of one host that use one GPU.
  [[nodiscard]] virtual std::string card() const = 0;

  /// `memory` is a whole allocation of whole pages, and must never be freed.
  [[nodiscard]] virtual PeerKey share(Handle memory) = 0;
  /// The address of what another process on this card has shared. Dropping it waits for the device's work.
  [[nodiscard]] virtual std::shared_ptr<void> open(const PeerKey& key) = 0;

  /// Of the library behind channels.
  [[nodiscard]] virtual const char* channel_name() const = 0;
  /// Loads that library, or says why it cannot. The next two need it.
  [[nodiscard]] virtual std::optional<std::string> channel_obstacle() = 0;
  /// One member makes it, for one channel.
  [[nodiscard]] virtual PeerKey new_channel_key() = 0;
  /// The channel joins the other members in calls of `is_idle`.
  [[nodiscard]] virtual std::unique_ptr<Channel> join(const PeerKey& key, int size, int rank) = 0;
};

}  // namespace phalanx::backend
