// What the protocol needs from a way of moving bytes between the members of one group.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include <phalanx/dtype.hpp>

namespace phalanx::dist {

using Seconds = std::chrono::duration<double>;

/// Why a group can go no further. The protocol turns it into PeerFailed or Timeout.
struct Breakdown : std::exception {
  enum class Cause : std::uint8_t { Ended, Left, Late };

  Breakdown(Cause cause, std::vector<int> ranks, Seconds waited = {})
      : cause(cause), ranks(std::move(ranks)), waited(waited) {}

  Cause cause;
  std::vector<int> ranks;
  Seconds waited;  ///< The timeout that ran out, if the ranks are late.
};

/// All members call `exchange`, `sum` and `gather` in the same order; the protocol sees to that, and to sizes
/// that match. These three throw Breakdown when a member is gone, or keeps the others waiting for longer than
/// `timeout`, and let through what `core::poll_interrupt` or a callback throws. After any exception only
/// `leave` may be called. Not thread-safe.
class Transport {
 public:
  /// Fills `out` with this member's bytes from `offset` on. Pieces hold whole elements.
  using Read = std::function<void(std::size_t offset, std::span<std::byte> out)>;
  /// Takes the bytes of the result from `offset` on.
  using Write = std::function<void(std::size_t offset, std::span<const std::byte> bytes)>;
  /// Takes the bytes of `member` from `offset` on.
  using WriteFrom = std::function<void(int member, std::size_t offset, std::span<const std::byte> bytes)>;

  /// The least size of an outbox.
  static constexpr std::size_t kMinMessageBytes = 8192;

  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// Where the next message is written. It has one size on every member, and is aligned for any element.
  [[nodiscard]] virtual std::span<std::byte> outbox() = 0;
  /// Sends the first `bytes` of the outbox to all, and waits for the message of each.
  virtual void exchange(std::size_t bytes, Seconds timeout) = 0;
  /// What `member` sent in the last exchange. Valid until the next `exchange`, `sum` or `gather`.
  [[nodiscard]] virtual std::span<const std::byte> inbox(int member) const = 0;

  /// Adds the members' `bytes` as elements of `dtype`. Every member gets the same bits.
  virtual void sum(DType dtype, std::size_t bytes, const Read& read, const Write& write, Seconds timeout) = 0;
  /// Gives every member the `bytes[m]` of each member `m`, its own included.
  virtual void gather(std::span<const std::size_t> bytes, const Read& read, const WriteFrom& write,
                      Seconds timeout) = 0;

  /// Tells the others that this member will take no further part.
  virtual void leave() noexcept = 0;
};

}  // namespace phalanx::dist
