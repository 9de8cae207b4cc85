// One member's end of a group: its lanes to the others, and its waits for them.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.hpp"
#include "dist/mpi/endpoint.hpp"

namespace phalanx::dist::mpi {

/// Ranks of a group.
using Members = std::vector<int>;

/// Ranks are those of the group. One thread at a time may call, except for the alarms.
class Link {
 public:
  /// `members` are ranks of the job.
  Link(Endpoint& endpoint, std::uint64_t group, std::vector<int> members);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  [[nodiscard]] Endpoint& endpoint() const { return endpoint_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return static_cast<int>(members_.size()); }
  [[nodiscard]] std::span<const int> members() const { return members_; }
  /// The other members that pass `test`, rising.
  [[nodiscard]] Members others(core::FunctionRef<bool(int)> test) const;

  // Lanes.

  /// The longest body of a message of data. It is a multiple of `Piece::kUnit`, and the same on all members.
  [[nodiscard]] std::size_t chunk_bytes() const { return chunk_bytes_; }
  [[nodiscard]] Envelope envelope(Kind kind, std::uint64_t number = 0, int tag = 0) const;
  /// Whether `member` has taken enough from the lane that more may be sent.
  [[nodiscard]] bool has_room(int member, Kind lane) const;
  void send(int member, const Message& message);
  void send_to_all(const Message& message);
  /// The oldest message since the last restart. Ballots outlast restarts.
  [[nodiscard]] std::optional<Message> front(int member, Kind lane);
  void pop(int member, Kind lane);
  void restart(std::uint64_t epoch);

  /// The number of the round that is open, or comes next.
  [[nodiscard]] std::uint64_t round() const { return rounds_passed_ + 1; }
  void pass_round();

  // Waits. All throw Breakdown once this process is evicted.

  enum class Manner : std::uint8_t {
    Pairwise,  ///< Whoever is awaited at the timeout is late.
    Polling,   ///< Likewise, with short naps.
    Open,      ///< Likewise, but this member answers probes.
    /// The awaited may themselves be waiting for the one to blame. So they are probed before the timeout, and
    /// those that answer get a second one.
    Collective,
    Agreeing,  ///< Likewise, but a member is never late for as long as it answers.
  };
  /// Polls until `done`, and then returns nothing, or until some of `awaited` are late, and returns those.
  [[nodiscard]] Members watch(core::FunctionRef<bool()> done, core::FunctionRef<Members()> awaited,
                              Seconds timeout, Manner manner);
  /// Polls until `ready`, or throws as a Transport does.
  void await(core::FunctionRef<bool()> ready, core::FunctionRef<Members()> awaited, const Patience& patience,
             Manner manner);
  /// Waits until what was sent to `members` needs no more polls. It gives up on those that are absent or
  /// late.
  void flush(const Members& members, Seconds timeout);

  // Failures.

  [[nodiscard]] bool has_ended(int member) const;
  /// Why `member` will send nothing more but ballots, if that is known.
  [[nodiscard]] std::optional<Breakdown> absence(int member) const;
  /// Whether waits should end for an alarm. They do not in a round that a member is known to have passed.
  [[nodiscard]] bool is_abandoned(const Patience& patience) const;
  [[nodiscard]] std::optional<Breakdown> breakdown();
  /// Tells the others, and throws it.
  [[noreturn]] void fail(const Breakdown& breakdown);
  /// Breaks the group. Dropping the link, in contrast, fails only those that wait for this member.
  void leave();

  void raise_alarm(std::uint64_t phase, std::string_view reason);
  [[nodiscard]] std::map<int, std::string> alarms(std::uint64_t phase) const;

 private:
  /// Bytes since the last restart.
  struct Flow {
    std::uint64_t sent = 0;
    std::uint64_t taken = 0;
    std::uint64_t credited = 0;
  };
  struct Troubles;

  bool poll(Manner manner);
  [[nodiscard]] Troubles troubles(Manner manner) const;
  void report(const Breakdown& breakdown);

  Endpoint& endpoint_;
  const std::uint64_t group_;
  const std::vector<int> members_;
  const int rank_;
  const std::size_t chunk_bytes_;
  const unsigned generation_;
  Channel* channel_;
  std::vector<Inbox*> inboxes_;
  std::vector<std::array<Flow, kLanes>> flows_;
  std::uint64_t epoch_ = 0;
  std::uint64_t rounds_passed_ = 0;
  std::uint64_t probes_ = 0;
  std::optional<Breakdown> breakdown_;
};

}  // namespace phalanx::dist::mpi
