// Survivors get the same answer from a uniform round and from `shrink`, wherever a rank dies or freezes.
#include <algorithm>
#include <random>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "dist/mpi/simulation.hpp"

namespace phalanx::dist::mpi::simulation {
namespace {

using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsSubsetOf;
using ::testing::StartsWith;

constexpr Seconds kTimeout{1};
using Answers = std::set<std::string>;

struct Calm final : Patience {
  Seconds timeout() const override { return kTimeout; }
  bool is_abandoned() const override { return false; }
};

std::string vote(Transport& group, Transport::Outcome outcome) {
  group.outbox()[0] = static_cast<std::byte>('a' + group.members()[group.rank()]);
  try {
    std::string votes;
    for (const auto message : group.exchange(1, outcome, Calm())) votes += static_cast<char>(message[0]);
    return votes;
  } catch (const Breakdown& breakdown) {
    return fmt::format("lost {}", fmt::join(breakdown.ranks, ""));
  }
}

std::string agree(Transport& world) { return vote(world, Transport::Outcome::Uniform); }
std::string plain_round(Transport& world) { return vote(world, Transport::Outcome::MayDiffer); }

std::string shrink(Transport& world) {
  try {
    return fmt::format("kept {}", fmt::join(world.shrink(kTimeout)->members(), ""));
  } catch (const Breakdown& breakdown) {
    return breakdown.cause == Breakdown::Cause::Evicted ? "evicted" : "no majority";
  }
}

std::string agree_then_shrink(Transport& world) {
  const std::string votes = agree(world);
  std::string kept = shrink(world);
  // The other two may meet between its calls.
  while (kept == "no majority") {
    kept = shrink(world);
    if (kept == "evicted") kept = "evicted on a later try";
  }
  return votes + ", " + kept;
}

/// What all ranks but `victim` got: one answer if they agree.
std::string answer_of_survivors(const State& state, int victim) {
  Answers answers;
  for (int rank = 0; rank < kRanks; ++rank) {
    if (rank != victim) answers.insert(state[rank]->result.value_or("hang"));
  }
  return fmt::format("{}", fmt::join(answers, " BUT "));
}

std::vector<State> deliveries(World& world, const State& state,
                              const std::function<bool(int, int)>& allowed) {
  std::vector<State> next;
  for (int from = 0; from < kRanks; ++from) {
    for (int to = 0; to < kRanks; ++to) {
      if (allowed(from, to) && World::can_deliver(state, from, to))
        next.push_back(world.deliver(state, from, to));
    }
  }
  return next;
}

/// Every order of arrival. The victim stops for good when its death is first reported, and each survivor
/// gets any first part of what it sent, which covers a death at each of its sends. No timeout runs out.
Answers explore_deaths(const Program& program, std::optional<int> victim) {
  World world(program);
  Answers answers;
  std::set<State> seen{world.start()};
  for (std::vector<State> open{world.start()}; !open.empty();) {
    const State state = open.back();
    open.pop_back();
    const bool is_dead =
        victim && std::ranges::any_of(state, [&](const History* rank) { return rank->saw_death[*victim]; });
    std::vector<State> next = deliveries(world, state, [&](int, int to) { return !is_dead || to != victim; });
    for (int rank = 0; victim && rank < kRanks; ++rank) {
      if (rank != victim && !state[rank]->result && !state[rank]->saw_death[*victim])
        next.push_back(world.report_death(state, *victim, rank));
    }
    if (next.empty()) answers.insert(answer_of_survivors(state, victim.value_or(-1)));
    for (const State& later : next) {
      if (seen.insert(later).second) open.push_back(later);
    }
  }
  return answers;
}

/// One random run in which the victim stops at some step, and may wake at a later one. Time passes for
/// another rank whenever nothing is on its way between the ranks that run.
State run_with_freeze(World& world, int victim, std::mt19937& random) {
  const unsigned freezes = random() % 32;
  const unsigned wakes = freezes + random() % 48;
  State state = world.start();
  for (unsigned step = 0; step < 200; ++step) {
    const bool is_frozen = step >= freezes && step < wakes;
    const auto runs = [&](int rank) { return !is_frozen || rank != victim; };
    std::vector<State> next =
        deliveries(world, state, [&](int from, int to) { return runs(from) && runs(to); });
    const bool is_quiet = next.empty();
    for (int rank = 0; rank < kRanks; ++rank) {
      if (is_frozen && World::can_deliver(state, victim, rank))
        next.push_back(world.deliver(state, victim, rank));
      if (is_quiet && runs(rank) && !state[rank]->result) next.push_back(world.run_timer(state, rank));
    }
    if (!next.empty()) state = next[random() % next.size()];
  }
  return state;
}

TEST(MpiAgreement, WithNoFailureAllPassInEveryOrder) {
  EXPECT_THAT(explore_deaths(agree, std::nullopt), ElementsAre("abc"));
  EXPECT_THAT(explore_deaths(shrink, std::nullopt), ElementsAre("kept 012"));
}

TEST(MpiAgreement, SurvivorsAgreeOnAUniformRoundWhereverARankDies) {
  for (int victim = 0; victim < kRanks; ++victim)
    EXPECT_THAT(explore_deaths(agree, victim), ElementsAre("abc", fmt::format("lost {}", victim)));
}

TEST(MpiAgreement, TheSearchFindsThatAPlainRoundMayDiffer) {
  EXPECT_THAT(explore_deaths(plain_round, 1), Contains("abc BUT lost 1"));
}

const std::array<std::string, kRanks> kWithout{"kept 12", "kept 02", "kept 01"};

TEST(MpiAgreement, SurvivorsShrinkToOneGroupWhereverARankDies) {
  for (int victim = 0; victim < kRanks; ++victim)
    EXPECT_EQ(explore_deaths(shrink, victim), (Answers{"kept 012", kWithout[victim]}));
}

TEST(MpiAgreement, TheOthersAgreeAndShrinkWhereverARankFreezes) {
  std::mt19937 random(6);
  World world(agree_then_shrink);
  Answers all;
  for (int run = 0; run < 1000; ++run) {
    const int victim = run % kRanks;
    const State state = run_with_freeze(world, victim, random);
    Answers votes;
    Answers groups;
    for (int rank = 0; rank < kRanks; ++rank) {
      const std::string result = state[rank]->result.value_or("hang, hang");
      const std::string kept = result.substr(result.find(',') + 2);
      if (rank != victim) votes.insert(result.substr(0, result.find(',')));
      ASSERT_TRUE(rank == victim || kept != "evicted") << "run " << run;
      groups.insert(kept.starts_with("evicted") ? kWithout[rank] : kept);
      all.insert(result);
    }
    ASSERT_THAT(votes, ElementsAre(AnyOf("abc", fmt::format("lost {}", victim)))) << "run " << run;
    ASSERT_THAT(groups, ElementsAre(StartsWith("kept"))) << "run " << run;
  }
  EXPECT_THAT(
      (Answers{"abc, kept 012", "abc, kept 12", "abc, evicted", "lost 0, kept 12", "lost 2, kept 01"}),
      IsSubsetOf(all));
}

}  // namespace
}  // namespace phalanx::dist::mpi::simulation
