// What must hold of rounds and of shrinking, whoever dies or runs out of time, and whenever: explore [--full]
#include <array>
#include <cstdio>
#include <cstring>
#include <string_view>
#include <utility>

#include "dist/shm/census.hpp"
#include "dist/shm/gate.hpp"
#include "explorer.hpp"

namespace phalanx::explore {
namespace {

using namespace dist::shm;
using Cause = dist::Breakdown::Cause;

template <class T>
using Each = std::array<T, kRanks>;

template <class Memory>
class ScenarioOver : public Scenario {
 public:
  ScenarioOver() { std::memset(static_cast<void*>(&shared_), 0, sizeof shared_); }
  std::span<std::byte> memory() override { return std::as_writable_bytes(std::span(&shared_, 1)); }
  void bury(int rank) override { shared_.fates[rank].value = Fate::Gone; }

 protected:
  [[nodiscard]] Fate fate(int member, int asker) const {
    return member == asker ? Fate::Present : shared_.fates[member].load();
  }
  [[nodiscard]] bool is_dead(int rank) const { return shared_.fates[rank].value == Fate::Gone; }

  Memory shared_;
};

struct RoundMemory {
  Each<Word<Fate>> fates;
  Word<std::uint32_t> closer;
  Each<std::array<Word<std::uint64_t>, 2>> arrivals;
  Each<std::array<int, 2>> messages;  ///< Each is the number of its round.
  Each<Verdict> verdicts;

  // What the ranks were told.
  Each<int> passed;
  int refused;  ///< A round, or 0.
  Cause cause;
  Ranks blamed;
};

/// Rounds as Circle makes them. `agree` is one round, whose messages are the votes.
class Rounds final : public ScenarioOver<RoundMemory> {
 public:
  /// With a `quitter`, that rank may leave or begin to shrink instead of coming to a round.
  Rounds(int rounds, int quitter) : rounds_(rounds), quitter_(quitter) {}

  void run(int rank) override {
    std::vector<Gate::Seat> seats(kRanks);
    for (int member = 0; member < kRanks; ++member) {
      auto& [even, odd] = shared_.arrivals[member];
      seats[member] = {{&even, &odd}, &shared_.verdicts[member]};
    }
    Gate gate(shared_.closer, std::move(seats), rank);
    for (int round = 1; round <= rounds_; ++round) {
      if (rank == quitter_ && quits(gate, rank)) return;
      access([&] { return static_cast<std::uint64_t>(shared_.messages[rank][round % 2] = round); });
      gate.arrive();
      if (!pass(gate, rank)) {
        record_refusal(round, gate.breakdown());
        return;
      }
      shared_.passed[rank] = round;
      forget_all_but(round);
    }
  }

  void check() override {
    for (int rank = 0; rank < kRanks; ++rank) {
      const int round = shared_.passed[rank];
      require(shared_.refused == 0 || round < shared_.refused,
              "a round opened for one rank and not for another");
      const bool is_reading = round > 0 && shared_.messages[rank][(round + 1) % 2] < round;
      for (const auto& messages : shared_.messages) {
        require(!is_reading || messages[round % 2] == round, "a rank read a message of another round");
      }
      require(shared_.cause != Cause::Ended || !shared_.blamed[rank] || is_dead(rank),
              "a living rank was called dead");
    }
  }

  void settle() override {
    for (int rank = 0; rank < kRanks; ++rank) {
      Verdict& verdict = shared_.verdicts[rank];
      // One that lost is never read, and would multiply the states.
      if (shared_.closer.value != 0 && std::cmp_not_equal(shared_.closer.value, rank + 1)) verdict = {};
      const Cause cause = verdict.cause;
      std::memset(static_cast<void*>(&verdict), 0, offsetof(Verdict, waited_seconds));
      verdict.cause = cause;
    }
  }

 private:
  bool quits(Gate& gate, int rank) {
    const int way = choose(3);
    if (way == 1) gate.close({Cause::Left, 0, Ranks().set(rank)});
    if (way == 2) shared_.fates[rank].store(Fate::Shrinking);
    return way != 0;
  }

  /// A look that ends in Waiting writes nothing, and leaves the Gate as `is_open` could have.
  bool pass(Gate& gate, int rank) const {
    if (gate.is_open()) return true;
    const bool overdue = choose(2) == 1;
    bool saw_a_death = false;
    const auto ask = [&](int member) {
      const Fate its = fate(member, rank);
      saw_a_death |= its == Fate::Gone;
      return its;
    };
    const Gate::State state = gate.look(ask, overdue, {});
    if (state != Gate::State::Waiting) return state == Gate::State::Open;
    require(!overdue && !saw_a_death, "a rank went on waiting after a death or its timeout");
    discard();
  }

  void record_refusal(int round, const std::optional<dist::Breakdown>& breakdown) {
    if (!breakdown || breakdown->ranks.empty()) throw Violation("a round was refused with nobody to blame");
    Ranks blamed;
    for (const int rank : breakdown->ranks) blamed.set(rank);
    require(shared_.refused == 0 ||
                (shared_.refused == round && shared_.cause == breakdown->cause && shared_.blamed == blamed),
            "two ranks got different errors");
    shared_.refused = round;
    shared_.cause = breakdown->cause;
    shared_.blamed = blamed;
  }

  int rounds_;
  int quitter_;
};

struct ShrinkMemory {
  Each<Word<Fate>> fates;
  Word<std::uint64_t> decision;
  Each<Ballot> ballots;

  // What the ranks were told.
  Each<bool> in_call;  ///< It has called, and has not been told that the call failed.
  Count count;         ///< Its ticket is 0 until a rank has learnt it.
};

/// A shrink as Circle makes it. A rank may be interrupted, or find no majority.
class Shrink final : public ScenarioOver<ShrinkMemory> {
 public:
  /// After a failed call, each rank calls again until it has made its number of `calls`.
  explicit Shrink(Each<int> calls) : calls_(calls) {}

  void run(int rank) override {
    std::vector<Ballot*> ballots(kRanks);
    for (int member = 0; member < kRanks; ++member) ballots[member] = &shared_.ballots[member];
    Census census(shared_.decision, std::move(ballots), rank);
    for (int call = 0; call < calls_[rank]; ++call) {
      census.join();
      shared_.in_call[rank] = true;
      if (is_decided(census, rank, call)) {
        forget_all_but(kDecided);
        record(census.decision());
        return;
      }
      shared_.in_call[rank] = false;
      forget_all_but(key(call + 1, 0, false));
    }
  }

  void check() override {
    const Count& count = shared_.count;
    if (count.ticket == 0) return;
    require(count.kept.count() > count.late.count(), "a minority went on");
    for (int rank = 0; rank < kRanks; ++rank) {
      require(!count.kept[rank] || shared_.in_call[rank],
              "a rank was kept that did not call, or whose call failed");
      require(!count.kept[rank] || !count.late[rank], "a rank was both kept and evicted");
      require(count.kept[rank] || count.late[rank] || is_dead(rank), "a living rank was called dead");
    }
  }

  void settle() override {}

 private:
  static constexpr std::uint64_t kDecided = ~std::uint64_t{0};
  static std::uint64_t key(int call, int looks, bool joined) {
    return (((call * 100U) + looks) * 2) + (joined ? 1 : 0);
  }

  bool is_decided(Census& census, int rank, int call) const {
    const auto is_gone = [&](int member) { return fate(member, rank) == Fate::Gone; };
    const auto new_ticket = [&](int /*size*/) { return static_cast<std::uint64_t>(rank) + 1; };
    // Only the withdrawal of another rank can make an overdue one count again.
    const int withdrawals = calls_[0] + calls_[1] + calls_[2] - calls_[rank];
    for (int looks = 0; looks <= withdrawals; ++looks) {
      forget_all_but(key(call, looks, true));
      const int way = choose(3);
      if (way == 2) return !census.withdraw();
      const Census::State state = census.look(is_gone, /*overdue=*/way == 1, new_ticket);
      if (state != Census::State::Waiting) return state == Census::State::Decided;
      if (way == 0) discard();
    }
    throw Violation("a rank went on waiting after its timeout");
  }

  void record(const std::optional<Count>& count) {
    if (!count || count->ticket == 0) throw Violation("a decision is missing");
    const Count& first = shared_.count;
    require(first.ticket == 0 ||
                (first.ticket == count->ticket && first.kept == count->kept && first.late == count->late),
            "two ranks got different groups");
    shared_.count = *count;
  }

  Each<int> calls_;
};

void report(const char* name, Scenario&& scenario) {
  std::printf("%s: ", name);
  std::fflush(stdout);
  std::printf("%zu states\n", visit_all(scenario));
}

}  // namespace
}  // namespace phalanx::explore

int main(int argc, char** argv) try {
  using namespace phalanx::explore;
  constexpr int kNobody = -1;
  report("one round", Rounds(1, kNobody));
  report("a shrink", Shrink({1, 1, 1}));
  if (argc > 1 && std::string_view(argv[1]) == "--full") {
    report("three rounds", Rounds(3, kNobody));
    for (int rank = 0; rank < kRanks; ++rank) report("a round that a rank may quit", Rounds(1, rank));
    report("a shrink that a rank calls again", Shrink({1, 2, 1}));
  }
  return 0;
} catch (const std::exception& error) {
  std::printf("%s\n", error.what());
  return 1;
}
