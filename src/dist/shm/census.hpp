// Decides, once, who stays in a group that shrinks.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/function_ref.hpp"
#include "dist/shm/ranks.hpp"
#include "dist/shm/word.hpp"

namespace phalanx::dist::shm {

struct Count {
  Ranks kept;
  Ranks late;            ///< They were neither present nor known to be gone.
  std::uint64_t ticket;  ///< Of the new group.
};

/// A member's shared state. It starts as zeros.
struct Ballot {
  Word<std::uint32_t> present;
  Count proposal;
};

/// Any member may count those present and propose them. One compare-and-swap makes a proposal the decision,
/// so it does not matter who dies when. A member that gives up changes that same word, which voids every
/// count that may include it. Nothing here waits.
class Census {
 public:
  enum class State : std::uint8_t { Waiting, Decided, NoMajority };

  Census(Word<std::uint64_t>& decision, std::vector<Ballot*> ballots, int rank)
      : decision_(decision), ballots_(std::move(ballots)), rank_(rank) {}

  void join() { ballots_[rank_]->present.store(1); }
  /// Whether all are present, or it is decided.
  [[nodiscard]] bool is_complete() const;
  /// Counts, if all that are not gone are present or it is `overdue`. With NoMajority, this member has
  /// withdrawn, and `late` says who was missing.
  [[nodiscard]] State look(core::FunctionRef<bool(int)> is_gone, bool overdue,
                           core::FunctionRef<std::uint64_t(int size)> new_ticket);
  /// False if it was decided first.
  bool withdraw();

  [[nodiscard]] std::optional<Count> decision() const;
  [[nodiscard]] const Ranks& late() const { return late_; }
  /// Whether `member` waits for a decision.
  [[nodiscard]] bool is_waiting(int member) const;

 private:
  Word<std::uint64_t>& decision_;  ///< The withdrawals so far, and below them 0, or 1 + the proposer.
  std::vector<Ballot*> ballots_;
  int rank_;
  Ranks late_;
};

}  // namespace phalanx::dist::shm
