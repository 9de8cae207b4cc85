// A barrier between processes that opens for all of its members or for none.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/function_ref.hpp"
#include "dist/shm/ranks.hpp"
#include "dist/shm/word.hpp"
#include "dist/transport.hpp"

namespace phalanx::dist::shm {

/// A Breakdown, as the member that closes the gate leaves it for the others.
struct Verdict {
  Breakdown::Cause cause;
  double waited_seconds;
  Ranks ranks;
};

enum class Fate : std::uint8_t { Present, Shrinking, Gone };

/// A member arrives by a compare-and-swap on a word of its own, and a round opens once all have. To give up
/// on a round, a member must bar the word of one that is absent, by a compare-and-swap too. Only one of the
/// two can succeed. So wherever a member dies or stalls, all that go on agree on which rounds were passed.
/// Nothing here waits.
class Gate {
 public:
  /// Where a member's shared state lies. It starts as zeros.
  struct Seat {
    std::array<Word<std::uint64_t>*, 2> arrivals;  ///< Rounds use them in turn.
    Verdict* verdict;
  };

  enum class State : std::uint8_t { Waiting, Open, Closed };

  /// `closer` is 0, or 1 + the member whose verdict stands.
  Gate(Word<std::uint32_t>& closer, std::vector<Seat> seats, int rank)
      : closer_(closer), seats_(std::move(seats)), rank_(rank) {}

  /// The last round that this member has come to.
  [[nodiscard]] std::uint64_t round() const { return round_; }
  /// Goes on as if it had passed `round`, which is later than any that a member has come to.
  void skip_to(std::uint64_t round) { round_ = round; }

  /// Comes to the next round. What it wrote before is visible to those that find it open.
  void arrive();
  [[nodiscard]] bool is_open();
  /// The slow way, which closes the gate if a member is gone, or an absent one is shrinking or `overdue`.
  [[nodiscard]] State look(core::FunctionRef<Fate(int)> fate, bool overdue, Seconds timeout);

  /// Whether `member` waits in the round that this one has yet to come to.
  [[nodiscard]] bool is_ahead(int member) const { return word(member, round_ + 1).load() == round_ + 1; }

  /// The first verdict stands. A round that all come to may still open.
  void close(const Verdict& verdict);
  [[nodiscard]] std::optional<Breakdown> breakdown() const;

 private:
  [[nodiscard]] Word<std::uint64_t>& word(int member, std::uint64_t round) const {
    return *seats_[member].arrivals[round % 2];
  }
  [[nodiscard]] int size() const { return static_cast<int>(seats_.size()); }
  [[nodiscard]] bool bar_an_absent_member();

  Word<std::uint32_t>& closer_;
  std::vector<Seat> seats_;
  int rank_;
  std::uint64_t round_ = 0;
  std::array<std::uint64_t, 2> written_{};  ///< What this member's words hold, unless they are barred.
  int seen_ = 0;                            ///< The members below it have arrived.
};

/// Whom to blame for a wait that has not ended, if anyone. `absent` runs last, since a member that is gone
/// may have done its part first.
[[nodiscard]] std::optional<Verdict> judge(int size, core::FunctionRef<Fate(int)> fate,
                                           core::FunctionRef<Ranks()> absent, bool overdue, Seconds timeout);

}  // namespace phalanx::dist::shm
