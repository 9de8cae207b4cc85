#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <latch>
#include <random>

#include <gmock/gmock.h>

#include "dist/threads.hpp"

namespace phalanx::dist {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Values of very different sizes, so that a sum depends on its order.
std::vector<float> values_of(int rank, std::size_t count) {
  std::mt19937 random(rank);
  std::vector<float> values(count);
  for (float& value : values)
    value = static_cast<float>(random() % 2001) / static_cast<float>(1 + (random() % 999));
  return values;
}

Piece piece_of(std::vector<float>& values) {
  return {values.size() * sizeof(float), reinterpret_cast<std::byte*>(values.data())};
}

auto exchange(Transport& transport, std::size_t bytes, Seconds timeout = kPatience) {
  return transport.exchange(bytes, Transport::Outcome::Uniform, Deadline(timeout));
}

constexpr std::size_t kChunkFloats = shm::kSlotBytes / sizeof(float);

class EverySize : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(SharedMemory, EverySize, testing::Values(1, 2, 3, 7));

TEST_P(EverySize, NoRoundOverwritesAMessageThatIsBeingRead) {
  run_transports(GetParam(), [](Transport& transport) {
    for (int round = 0; round < 500; ++round) {
      const auto length = [&](int member) { return static_cast<std::size_t>((round + member) % 50); };
      const auto content = [&](int member) { return static_cast<std::byte>((round * 8) + member); };
      std::ranges::fill(transport.outbox().first(length(transport.rank())), content(transport.rank()));
      const auto inbox = exchange(transport, length(transport.rank()));
      for (int member = 0; member < transport.size(); ++member) {
        ASSERT_TRUE(std::ranges::equal(inbox[member], std::vector(length(member), content(member))));
      }
    }
  });
}

TEST_P(EverySize, SumsInMemberOrder) {
  for (const std::size_t count : {std::size_t{0}, std::size_t{2}, kChunkFloats, kChunkFloats + 5}) {
    std::vector<float> expected(count);
    for (int rank = 0; rank < GetParam(); ++rank) {
      std::ranges::transform(expected, values_of(rank, count), expected.begin(), std::plus());
    }
    run_transports(GetParam(), [&](Transport& transport) {
      std::vector<float> total(count);
      std::vector<float> own = values_of(transport.rank(), count);
      transport.reduce({Reduction::Sum, DType::Float32}, piece_of(own), piece_of(total), {}, Deadline());
      exchange(transport, 0);
      EXPECT_TRUE(total == expected) << count;
    });
  }
}

TEST_P(EverySize, GathersUnevenLengths) {
  const std::vector<std::size_t> counts{kChunkFloats + 1, 0, 3, kChunkFloats, 0, 1, 9};
  std::vector<std::vector<float>> expected(GetParam());
  for (int member = 0; member < GetParam(); ++member) expected[member] = values_of(member, counts[member]);
  run_transports(GetParam(), [&](Transport& transport) {
    std::vector<std::vector<float>> got(transport.size());
    std::vector<Piece> pieces;
    for (int member = 0; member < transport.size(); ++member) {
      got[member].resize(counts[member]);
      pieces.push_back(piece_of(got[member]));
    }
    transport.gather(piece_of(expected[transport.rank()]), pieces, Deadline());
    exchange(transport, 0);
    EXPECT_TRUE(got == expected);
  });
}

/// Marks the first byte of each part with the high bits of its offset.
struct Stamps final : Stage {
  void read(std::size_t offset, std::span<std::byte> out) override {
    out[0] = static_cast<std::byte>(offset >> 32U);
  }
  void write(std::size_t offset, std::span<const std::byte> part) override {
    EXPECT_EQ(offset, arrived);
    EXPECT_EQ(part[0], static_cast<std::byte>(offset >> 32U));
    arrived += part.size();
  }
  std::size_t arrived = 0;
};

TEST(SharedMemory, CountsBeyond32Bits) {
  const std::vector<std::size_t> bytes{(std::size_t{1} << 32U) + 1, 1};
  run_transports(2, [&](Transport& transport) {
    std::vector<Stamps> stamps(2);
    const std::vector<Piece> pieces{{bytes[0], nullptr, stamps.data()}, {bytes[1], nullptr, &stamps[1]}};
    transport.gather(pieces[transport.rank()], pieces, Deadline());
    exchange(transport, 0);
    EXPECT_THAT(bytes, ElementsAre(stamps[0].arrived, stamps[1].arrived));
  });
}

TEST(SharedMemory, AGroupThatAllHaveDroppedGivesItsMemoryBack) {
  if (core::kMacOs) GTEST_SKIP() << "macOS keeps it until the job ends";
  const auto job = shm::Job::create(1);
  const auto held = [&] {
    struct stat status{};
    fstat(job->descriptor(), &status);
    return status.st_blocks;
  };
  const auto world = shm::make_transport(job, 0);
  const auto before = held();
  auto group = world->subgroup(std::array{0}, world->new_ticket(1));
  exchange(*group, group->outbox().size());
  EXPECT_GT(held(), before + 128);
  group.reset();
  EXPECT_LE(held(), before + 64);
}

TEST(SharedMemory, ALateRankLearnsThatTheOthersGaveUp) {
  std::latch given_up(2);
  run_transports(3, [&](Transport& transport) {
    if (transport.rank() == 2) given_up.wait();
    const Seconds timeout = transport.rank() == 0 ? Seconds(0.5) : kPatience;
    const auto breakdown = thrown_by<Breakdown>([&] { exchange(transport, 0, timeout); });
    if (transport.rank() != 2) given_up.count_down();
    EXPECT_EQ(breakdown.cause, Breakdown::Cause::Late);
    EXPECT_THAT(breakdown.ranks, testing::Contains(2));
    EXPECT_EQ(breakdown.waited, Seconds(0.5));
  });
}

TEST(SharedMemory, ARankThatExitsAfterARoundFailsOnlyTheNext) {
  run_transports(3, [](Transport& transport) {
    exchange(transport, 0);
    if (transport.rank() == 1) return;
    const auto breakdown = thrown_by<Breakdown>([&] { exchange(transport, 0); });
    EXPECT_EQ(breakdown.cause, Breakdown::Cause::Ended);
    EXPECT_THAT(breakdown.ranks, ElementsAre(1));
  });
}

/// Joins as `rank` in a new process, and passes rounds until it is killed.
pid_t fork_rank(const shm::Job& job, int rank) {
  const pid_t child = fork();
  if (child != 0) return child;
  try {
    const auto transport = shm::make_transport(shm::Job::join(job.descriptor(), rank), rank);
    while (true) exchange(*transport, 0);
  } catch (...) {
    _exit(1);
  }
}

/// What each system uses can be tested on any.
class EveryBacking : public testing::TestWithParam<int (*)()> {};
INSTANTIATE_TEST_SUITE_P(SharedMemory, EveryBacking,
                         testing::Values(&shm::open_backing, &shm::open_unlinked_file),
                         [](const auto& each) { return each.index == 0 ? "Native" : "UnlinkedFile"; });

TEST_P(EveryBacking, HasNoNameAndIsClosedOnExec) {
  const auto job = shm::Job::create(2, GetParam());
  struct stat status{};
  ASSERT_EQ(fstat(job->descriptor(), &status), 0);
  EXPECT_EQ(status.st_nlink, 0);
  EXPECT_EQ(fcntl(job->descriptor(), F_GETFD), FD_CLOEXEC);
}

TEST_P(EveryBacking, SurvivorsAgreeOnTheLastRoundWhereverAProcessIsKilled) {
  for (int delay = 0; delay < 10; ++delay) {
    const auto job = shm::Job::create(3, GetParam());
    const pid_t victim = fork_rank(*job, 2);
    ASSERT_GT(victim, 0);
    std::array<int, 2> passed{};
    const auto survive = [&](int rank) {
      const auto transport = shm::make_transport(job, rank);
      const auto breakdown = thrown_by<Breakdown>([&] {
        while (true) {
          exchange(*transport, 0);
          if (++passed.at(rank) == 1 + delay && rank == 0) kill(victim, SIGKILL);
        }
      });
      EXPECT_EQ(breakdown.cause, Breakdown::Cause::Ended);
      EXPECT_THAT(breakdown.ranks, ElementsAre(2));
    };
    std::thread other(survive, 1);
    survive(0);
    other.join();
    waitpid(victim, nullptr, 0);
    EXPECT_EQ(passed[0], passed[1]);
  }
}

TEST(Job, RefusesABadDescriptorABadRankAndASecondJoin) {
  const auto job = shm::Job::create(2);
  const auto refusal = [](int descriptor, int rank) {
    return thrown_by<InvalidState>([&] { static_cast<void>(shm::Job::join(descriptor, rank)); }).message;
  };
  EXPECT_THAT(refusal(-1, 0), HasSubstr("does not name the memory of a job"));
  EXPECT_THAT(refusal(job->descriptor(), 2), HasSubstr("does not name a rank of this job of 2"));
  const auto joined = shm::Job::join(dup(job->descriptor()), 1);
  EXPECT_THAT(refusal(dup(job->descriptor()), 1), HasSubstr("has joined as rank 1 already"));
}

TEST(Job, KeepsTheOrderInWhichRanksWereFirstSeenToEnd) {
  const auto job = shm::Job::create(2);
  EXPECT_FALSE(job->has_ended(1));
  EXPECT_EQ(job->mark_ended(1), 1);
  EXPECT_EQ(job->mark_ended(0), 2);
  EXPECT_EQ(job->mark_ended(1), 1);
  EXPECT_TRUE(job->has_ended(1));
}

}  // namespace
}  // namespace phalanx::dist
