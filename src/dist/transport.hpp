// What the protocol needs from a way of moving bytes between the members of one group.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/function_ref.hpp"
#include "dist/combine.hpp"
#include "dist/piece.hpp"

namespace phalanx::dist {

using Seconds = std::chrono::duration<double>;

/// Why a group can go no further. The protocol turns it into PeerFailed, Timeout or Evicted.
struct Breakdown : std::exception {
  enum class Cause : std::uint8_t {
    Ended,      ///< The ranks exited, died or were evicted.
    Left,       ///< They called `leave`, or dropped the group.
    Late,       ///< They kept another waiting for longer than its timeout.
    Shrinking,  ///< Another waited for them, and they are in `shrink`.
    Evicted,    ///< This process is out of the job. No ranks are named.
  };

  Breakdown(Cause cause, std::vector<int> ranks, Seconds waited = {})
      : cause(cause), ranks(std::move(ranks)), waited(waited) {}

  Cause cause;
  std::vector<int> ranks;  ///< Of the group, rising.
  Seconds waited;          ///< The timeout that ran out, if the ranks are late.
};

/// What ends a wait that does not succeed.
class Patience {
 public:
  virtual ~Patience() = default;
  [[nodiscard]] virtual Seconds timeout() const = 0;
  /// Whether a phase around this call has failed. It looks at `alarms`, so the caller holds no lock of those.
  [[nodiscard]] virtual bool is_abandoned() const = 0;
};

/// Ends a wait whose Patience is abandoned. Only `restart` makes the transport usable again.
struct Abandoned : std::exception {};

/// One direction of a call between two members.
struct Half {
  int peer = 0;
  int tag = 0;
};

/// A half can never be matched, and has been withdrawn. A transport need not notice this.
struct Standoff : std::exception {
  /// What the peer is calling. If neither is set, it waits in the next round, which this member must join.
  std::optional<Half> send;
  std::optional<Half> receive;
};

/// Ordered messages both ways between a sender and the receiver that it is matched with. Nothing here waits.
/// The sender may push before the match. The receiver pushes only after it has seen a message, and its last
/// push ends the exchange: by then it has popped all that the sender will push, and the sender pops the rest.
class Pipe {
 public:
  virtual ~Pipe() = default;
  /// Where the next message is written, or nothing while there is no room. It is aligned for any element, and
  /// holds at least `Transport::kHeaderRoom + eager_bytes()`.
  [[nodiscard]] virtual std::span<std::byte> outbox() = 0;
  virtual void push(std::size_t bytes) = 0;
  /// The oldest message, which is valid until `pop`. May throw Standoff.
  [[nodiscard]] virtual std::optional<std::span<const std::byte>> front() = 0;
  virtual void pop() = 0;
};

/// Every function that takes a Patience may wait, with hardly any CPU once the wait is long. It throws
///  - Breakdown if a member that it needs is gone or late, if another member has found the group broken, or
///    if this process was evicted. The member that finds a breakdown tells the others, so that they name the
///    same ranks. Only `shrink`, `leave` and the thread-safe functions may be called afterwards;
///  - Abandoned, but not while the wait is sure to succeed because whoever raised the alarm has passed it;
///  - what `core::poll_interrupt` or a Stage throws, after which the protocol calls `leave`.
/// The timeout bounds each wait, not a whole transfer. After any exception the transport, and every peer, has
/// done writing to the caller's memory. One thread at a time may call, but different groups of a process may
/// be used by different threads.
class Transport {
 public:
  /// What a message holds besides its eager bytes: a header with its text.
  static constexpr std::size_t kHeaderRoom = 5120;
  /// And in a round, two counts for each member.
  static constexpr std::size_t kRoomPerMember = 16;

  /// Whether a member that is lost in the middle of a round may leave it passed by only some of the others.
  enum class Outcome : std::uint8_t { MayDiffer, Uniform };

  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  /// Does not wait.
  virtual ~Transport() = default;

  // These never change, and are thread-safe.
  [[nodiscard]] virtual const char* name() const = 0;
  [[nodiscard]] virtual int rank() const = 0;
  /// Their ranks in the job.
  [[nodiscard]] virtual std::span<const int> members() const = 0;
  [[nodiscard]] int size() const { return static_cast<int>(members().size()); }
  /// The most data that is worth sending to all with a header. It is the same on every member.
  [[nodiscard]] virtual std::size_t eager_bytes() const = 0;

  // All members make the calls of this block in the same order, and with sizes that match.

  /// Where the next message is written. It is aligned for any element, and holds at least
  /// `kHeaderRoom + kRoomPerMember * size() + eager_bytes()`.
  [[nodiscard]] virtual std::span<std::byte> outbox() = 0;
  /// May start the `exchange` of `bytes` that follows, so that work in between hides its latency.
  virtual void post(std::size_t /*bytes*/) {}
  /// A round: sends the first `bytes` of the outbox to all, and gives the message of each, aligned as the
  /// outbox. They are valid until the next call that waits.
  virtual std::span<const std::span<const std::byte>> exchange(std::size_t bytes, Outcome outcome,
                                                               const Patience& patience) = 0;
  // A round always follows each of the next three, and nobody uses a result before that has passed. The
  // pieces last until then.
  /// Combines the members' `in`, in member order. With no `bounds`, all get the whole in `out`. Otherwise
  /// member `m` gets its bytes from `bounds[m]` to `bounds[m + 1]`, which fall between elements.
  virtual void reduce(const Combiner& combine, const Piece& in, const Piece& out,
                      std::span<const std::size_t> bounds, const Patience& patience) = 0;
  /// Fills `from[m]` with the `own` of each member `m`, this one included.
  virtual void gather(const Piece& own, std::span<const Piece> from, const Patience& patience) = 0;
  /// Fills `from[m]` with the `to[rank()]` of each member `m`, this one included. No piece between two
  /// different members is longer than `longest`, which is the same on all.
  virtual void all_to_all(std::span<const Piece> to, std::span<const Piece> from, std::size_t longest,
                          const Patience& patience) = 0;

  // Calls between two members. Neither peer is this member.

  struct Pipes {
    Pipe* out = nullptr;
    Pipe* in = nullptr;
  };
  /// A pipe for each half that is given. A send is matched with the peer's receive from this member with the
  /// same tag. They last until `hang_up`, or an exception other than Standoff.
  [[nodiscard]] virtual Pipes connect(std::optional<Half> send, std::optional<Half> receive) = 0;
  /// Calls `ready` until it is true. `awaited` are the members to blame, and the only ones whose death
  /// matters. Unless it `polls` for something outside the pipes, it may sleep until one of those changes. A
  /// member's death counts only if `ready` is false after it.
  virtual void wait(core::FunctionRef<bool()> ready, std::span<const int> awaited, bool polls,
                    const Patience& patience) = 0;
  /// Returns once what was pushed will arrive even if this member makes no further call.
  virtual void hang_up(const Patience& patience) = 0;

  // Phases. Each has a number above 0 that no other phase of these members has. Their order means nothing.

  /// Tells all members, this one too, that `phase` has failed here. It does not wait. Thread-safe.
  virtual void raise_alarm(std::uint64_t phase, std::string_view reason) = 0;
  /// The reasons that have arrived so far for `phase`, by member. Thread-safe.
  [[nodiscard]] virtual std::map<int, std::string> alarms(std::uint64_t phase) = 0;
  /// Forgets all unfinished rounds and pipes, as every member does once `phase`, of this group or one above
  /// it, has failed. Each does so in its own time, and it does not wait. Nothing from before is ever mistaken
  /// for something from after. A member may miss the restart of an inner phase, and go on to that of the
  /// outer.
  virtual void restart(std::uint64_t phase) = 0;
  /// Called once after a restart, before the next `outbox` or round.
  virtual void resume(const Patience& patience) = 0;

  // New groups.

  /// A number, never used before in this job, for a group of `size` whose first member is this one. Throws
  /// InvalidState.
  [[nodiscard]] virtual std::uint64_t new_ticket(int size) = 0;
  /// This member's end of that group. `members` are ranks of this one. It does not wait. Throws InvalidState.
  [[nodiscard]] virtual std::unique_ptr<Transport> subgroup(std::span<const int> members,
                                                            std::uint64_t ticket) = 0;
  /// As Group::shrink, whatever state this transport is in. Those left out are evicted from the job, and
  /// count as ended in every group. Without a majority it throws a Breakdown that names the late ones. It
  /// succeeds at most once.
  [[nodiscard]] virtual std::unique_ptr<Transport> shrink(Seconds timeout) = 0;

  /// The breakdown that this member knows of by now, if any. It is cheap, and does not look for dead members.
  [[nodiscard]] virtual std::optional<Breakdown> breakdown() = 0;
  /// Tells the others that this member will make no further call but `shrink`.
  virtual void leave() noexcept = 0;
};

}  // namespace phalanx::dist
