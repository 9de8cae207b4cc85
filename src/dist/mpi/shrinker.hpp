// Agrees on the members that go on after a failure.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "dist/mpi/link.hpp"

namespace phalanx::dist::mpi {

/// Paxos, among the members that are in `shrink`. The lowest of them leads, and a quorum is a majority of
/// those not known to have ended. It keeps its promises from one `run` to the next.
class Shrinker {
 public:
  struct Survivors {
    std::uint64_t group;
    std::vector<int> ranks;  ///< In the job.
  };

  explicit Shrinker(Link& link) : link_(link), peers_(link.size()) {}

  /// Tells the outcome to all, and evicts the rest. Throws Breakdown.
  [[nodiscard]] Survivors run(Seconds timeout);

 private:
  enum Step : std::uint8_t { Join, Withdraw, Prepare, Promise, Accept, Accepted, Refuse, Decided };

  struct Proposal {
    std::uint64_t ballot = 0;
    Words value;  ///< The number of the new group, then its members. Empty if nothing was proposed.
  };
  struct Peer {
    bool has_joined = false;
    bool is_silent = false;  ///< It was late, and has sent nothing since.
    bool has_ended = false;
    std::optional<Message> reply;  ///< To what this member last asked.
  };

  void send(int member, Step step, std::uint64_t ballot, const Words& body = {});
  void tell_all(Step step, const Words& body = {});
  /// Takes what has arrived, and answers it.
  void serve();
  void handle(int member, const Message& message);
  [[nodiscard]] bool is_present(int member) const;
  [[nodiscard]] Members missing() const;
  [[nodiscard]] bool is_quorum(const Members& others) const;
  /// Waits until there is a decision, or no member that is present `is_awaited`.
  void await(core::FunctionRef<bool(int)> is_awaited, Seconds timeout);
  /// The members that answered `request` with `consent`, or nothing if the ballot has failed.
  [[nodiscard]] std::optional<Members> ask(Step request, Step consent, const Words& body, Seconds timeout);
  void lead(Seconds timeout);
  [[nodiscard]] Survivors conclude(Seconds timeout);

  Link& link_;
  std::vector<Peer> peers_;
  std::uint64_t ballot_ = 0;    ///< The last that this member led.
  std::uint64_t promised_ = 0;  ///< It accepts none below this.
  Proposal accepted_;
  std::optional<Words> decision_;
};

}  // namespace phalanx::dist::mpi
