#include "explorer.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace phalanx::explore {
namespace {

using Id = std::uint16_t;

// The first two histories stand for every rank that has ended so.
constexpr Id kDead = 0;
constexpr Id kFinished = 1;

struct History {
  std::vector<std::uint64_t> answers;
  int ways = 0;  ///< Of the next step, if it is a choice.
};

struct State {
  std::array<Id, kRanks> histories;
  Id memory;

  [[nodiscard]] std::uint64_t key() const {
    std::uint64_t packed = memory;
    for (const Id history : histories) packed = (packed << 16U) | history;
    return packed;
  }
};

/// The keys of the states seen. It is several times as fast as std::unordered_set, and smaller.
class KeySet {
 public:
  bool insert(std::uint64_t key) {
    if (2 * size_ >= slots_.size()) grow();
    std::uint64_t& slot = find(key);
    if (slot == key) return false;
    slot = key;
    ++size_;
    return true;
  }

 private:
  static constexpr std::uint64_t kEmpty = ~std::uint64_t{0};

  std::uint64_t& find(std::uint64_t key) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t place = (((key ^ (key >> 29U)) * 0x9e37'79b9'7f4a'7c15U) >> 32U) & mask;
    while (slots_[place] != kEmpty && slots_[place] != key) place = (place + 1) & mask;
    return slots_[place];
  }

  void grow() {
    for (const std::uint64_t key : std::exchange(slots_, std::vector(2 * slots_.size(), kEmpty))) {
      if (key != kEmpty) find(key) = key;
    }
  }

  std::vector<std::uint64_t> slots_ = std::vector(1024, kEmpty);
  std::size_t size_ = 0;
};

struct Suspended {
  int ways;
};
struct Discarded {};

/// One run of a rank's code: the steps of its history, then one more.
struct Replay {
  std::vector<std::uint64_t> answers;
  std::span<std::byte> memory;
  const std::string* contents;
  int choice;
  std::size_t position = 0;
  bool stepped = false;
  std::optional<std::uint64_t> key = std::nullopt;

  std::uint64_t step(int ways, core::FunctionRef<std::uint64_t()> operation) {
    if (position == answers.size()) {
      if (std::exchange(stepped, true)) throw Suspended{ways};
      std::memcpy(memory.data(), contents->data(), memory.size());
      answers.push_back(operation());
    }
    return answers[position++];
  }
};

Replay* replay = nullptr;

Id next_id(std::size_t count) {
  if (count >= 0xffff) throw std::length_error("the scenario is too large");
  return static_cast<Id>(count);
}

class Search {
 public:
  explicit Search(Scenario& scenario) : scenario_(scenario), histories_(2 + kRanks) {}

  std::size_t run() {
    State start{.histories = {}, .memory = save_memory()};
    for (int rank = 0; rank < kRanks; ++rank) start.histories[rank] = static_cast<Id>(2 + rank);
    try {
      visit(start);
    } catch (const Violation& violation) {
      std::string text = std::string(violation.what()) + ", after these steps of the ranks:";
      for (const auto& [rank, way] : path_) {
        text.append(" ").append(std::to_string(rank));
        if (way != kAccess) text.append(way == kDeath ? "(dies)" : "(chooses " + std::to_string(way) + ")");
      }
      throw Violation(text);
    }
    return states_;
  }

 private:
  // The ways to move besides a choice.
  static constexpr int kAccess = -1;
  static constexpr int kDeath = -2;

  struct Outcome {
    Id history;
    Id memory;
  };

  void visit(const State& state) {
    // A choice is seen by no other rank, so making it at once loses nothing.
    for (int rank = 0; rank < kRanks; ++rank) {
      const int ways = histories_[state.histories[rank]].ways;
      for (int way = 0; way < ways; ++way) move(state, rank, way);
      if (ways > 0) return;
    }
    if (!seen_.insert(state.key())) return;
    ++states_;
    for (int rank = 0; rank < kRanks; ++rank) {
      if (state.histories[rank] > kFinished) move(state, rank, kAccess);
      if (state.histories[rank] != kDead) move(state, rank, kDeath);
    }
  }

  void move(State state, int rank, int way) {
    path_.emplace_back(rank, way);
    const Id history = way == kDeath ? kDead : state.histories[rank];
    const State cause{{history, static_cast<Id>(rank), static_cast<Id>(way)}, state.memory};
    const auto [entry, is_new] = outcomes_.try_emplace(cause.key());
    if (is_new)
      entry->second = way == kDeath ? kill(rank, state.memory) : step(rank, history, state.memory, way);
    if (const std::optional<Outcome> outcome = entry->second) {
      state.histories[rank] = outcome->history;
      state.memory = outcome->memory;
      visit(state);
    }
    path_.pop_back();
  }

  Outcome kill(int rank, Id memory) {
    std::memcpy(scenario_.memory().data(), memories_[memory]->data(), scenario_.memory().size());
    scenario_.bury(rank);
    return {kDead, save_memory()};
  }

  std::optional<Outcome> step(int rank, Id history, Id memory, int choice) {
    Replay run{histories_[history].answers, scenario_.memory(), memories_[memory], choice};
    replay = &run;
    std::optional<Outcome> outcome;
    try {
      scenario_.run(rank);
      outcome = {kFinished, save_memory()};
    } catch (const Suspended& next) {
      const auto name = run.key ? std::vector{*run.key} : run.answers;
      const auto [entry, is_new] =
          history_ids_[rank][run.key ? 1 : 0].try_emplace(name, next_id(histories_.size()));
      if (is_new) histories_.push_back({run.answers, next.ways});
      outcome = {entry->second, save_memory()};
    } catch (const Discarded&) {
      outcome.reset();
    }
    replay = nullptr;
    return outcome;
  }

  Id save_memory() {
    scenario_.settle();
    const std::span<std::byte> bytes = scenario_.memory();
    const auto [entry, is_new] = memory_ids_.try_emplace(
        std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()), next_id(memories_.size()));
    if (is_new) {
      memories_.push_back(&entry->first);
      scenario_.check();
    }
    return entry->second;
  }

  Scenario& scenario_;
  std::vector<History> histories_;
  /// For each rank: by its answers, and by the key that it kept.
  std::array<std::array<std::map<std::vector<std::uint64_t>, Id>, 2>, kRanks> history_ids_;
  std::vector<const std::string*> memories_;
  std::unordered_map<std::string, Id> memory_ids_;
  std::unordered_map<std::uint64_t, std::optional<Outcome>> outcomes_;
  KeySet seen_;
  std::size_t states_ = 0;
  std::vector<std::pair<int, int>> path_;
};

}  // namespace

std::size_t visit_all(Scenario& scenario) { return Search(scenario).run(); }

std::uint64_t access(core::FunctionRef<std::uint64_t()> operation) { return replay->step(0, operation); }

int choose(int ways) {
  // The search takes the first step of a rank to be an access.
  if (replay->position == 0) access([] { return std::uint64_t{0}; });
  return static_cast<int>(replay->step(ways, [] { return static_cast<std::uint64_t>(replay->choice); }));
}

void forget_all_but(std::uint64_t key) {
  if (replay->stepped) replay->key = key;
}

void discard() { throw Discarded(); }

}  // namespace phalanx::explore
