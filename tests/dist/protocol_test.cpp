#include <array>
#include <string>
#include <utility>

#include <gmock/gmock.h>
#include <phalanx/creation.hpp>

#include "dist/call.hpp"
#include "dist/threads.hpp"

namespace phalanx::dist {
namespace {

using testing::ElementsAre;
using testing::Pair;

void announce(detail::Communicator& communicator, Verb verb, const Arguments& arguments) {
  communicator.run(verb, [&](Call& call) {
    call.declare(arguments);
    call.open();
  });
}

TEST(Protocol, AMismatchNamesTheOddRankFirstAndLeavesTheGroupUsable) {
  run_communicators(4, [](auto communicator) {
    const std::array<std::int64_t, 1> shape{communicator->rank() == 2 ? 1500 : 1000};
    const Arguments arguments{.dtype = DType::Float32, .shape = shape};
    announce(*communicator, Verb::Barrier, {});
    const auto error =
        thrown_by<CollectiveMismatch>([&] { announce(*communicator, Verb::AllReduceSum, arguments); });
    EXPECT_STREQ(error.what(),
                 "all_reduce_sum #2: rank 2 passed float32 (1500,), ranks 0, 1 and 3 passed float32 (1000,)");
    EXPECT_EQ(error.calls.size(), 4);
    EXPECT_EQ(error.calls.at(2), "all_reduce_sum with float32 (1500,)");
    announce(*communicator, Verb::Barrier, {});
  });
}

TEST(Protocol, AnOmittedArrayFitsAnyButTheGivenOnesMustFitEachOther) {
  run_communicators(3, [](auto communicator) {
    const int rank = communicator->rank();
    const std::array<std::int64_t, 1> shape{4};
    Arguments arguments{.root = 0};
    if (rank != 1) arguments = {.dtype = DType::Int32, .shape = shape, .root = 0};
    announce(*communicator, Verb::Broadcast, arguments);
    if (rank == 2) arguments.dtype = DType::Int64;
    const auto error =
        thrown_by<CollectiveMismatch>([&] { announce(*communicator, Verb::Broadcast, arguments); });
    EXPECT_STREQ(error.what(),
                 "broadcast #2: rank 0 passed int32 (4,) and root 0, rank 1 passed root 0, "
                 "rank 2 passed int64 (4,) and root 0");
  });
}

TEST(Protocol, AFailureInTheMiddleOfATransferReachesEveryRank) {
  run_communicators(3, [](auto communicator) {
    const auto transfer = [&] {
      communicator->run(Verb::AllReduceSum, [&](Call& call) {
        struct Disk final : Stage {
          explicit Disk(Call& call) : call(call) {}
          void read(std::size_t offset, std::span<std::byte> /*out*/) override {
            call.attempt([&] {
              if (call.rank() == 1 && offset >= 2 * shm::kSlotBytes) throw ValueError("the disk is gone");
            });
          }
          void write(std::size_t /*offset*/, std::span<const std::byte> /*bytes*/) override {}
          Call& call;
        } disk(call);
        const Piece piece{3 * shm::kSlotBytes, nullptr, &disk};
        call.open();
        call.transport().reduce({Reduction::Sum, DType::Int64}, piece, piece, {}, call.patience());
        call.confirm();
      });
    };
    if (communicator->rank() == 1) {
      EXPECT_STREQ(thrown_by<ValueError>(transfer).what(), "the disk is gone");
    } else {
      const auto error = thrown_by<RemoteFailure>(transfer);
      EXPECT_STREQ(error.what(), "all_reduce_sum #1: rank 1 failed: the disk is gone");
      EXPECT_THAT(error.failures, ElementsAre(Pair(1, "the disk is gone")));
    }
    announce(*communicator, Verb::Barrier, {});
  });
}

TEST(Protocol, AnInterruptedRankLeavesAndTheGroupRepeatsThat) {
  struct Interrupt {};
  run_communicators(2, [](auto communicator) {
    if (communicator->rank() == 1) {
      thrown_by<Interrupt>([&] {
        communicator->run(Verb::Barrier, [](Call& call) { call.attempt([] { throw Interrupt{}; }); });
      });
    }
    for (int repeat = 0; repeat < 2; ++repeat) {
      const auto error = thrown_by<PeerFailed>([&] { announce(*communicator, Verb::Barrier, {}); });
      EXPECT_THAT(error.what(), testing::EndsWith("rank 1 left the group when a call was interrupted"));
      EXPECT_THAT(error.ranks, ElementsAre(1));
    }
  });
}

TEST(Protocol, ARanksOwnFailureOutranksThePeersDeath) {
  run_communicators(2, [](auto communicator) {
    if (communicator->rank() == 1) return;
    thrown_by<IndexError>([&] {
      communicator->run(Verb::Barrier, [](Call& call) {
        call.attempt([] { throw IndexError("out of range"); });
        call.open();
      });
    });
    EXPECT_THAT(thrown_by<PeerFailed>([&] { announce(*communicator, Verb::Barrier, {}); }).ranks,
                ElementsAre(1));
  });
}

TEST(Protocol, ASecondCallAtOnceIsRefusedAndNotCounted) {
  run_communicators(1, [](auto communicator) {
    communicator->run(Verb::Barrier, [&](Call& call) {
      thrown_by<InvalidState>([&] { announce(*communicator, Verb::Barrier, {}); });
      call.open();
    });
    communicator->run(Verb::Barrier, [](Call& call) { EXPECT_EQ(call.header().sequence, 2); });
  });
}

TEST(Protocol, AVoteKeepsEmptyReasonsAndCutsLongOnesBetweenCharacters) {
  const std::string kept(kMaxTextBytes - 1, 'a');
  const std::vector<std::string> reasons{"not counted", "", kept + "é and more"};
  run_communicators(3, [&](auto communicator) {
    const Group group = detail::Access::group(std::move(communicator));
    EXPECT_TRUE(group.agree(true, "not counted"));
    const Vote vote = group.agree(group.rank() == 0, reasons[group.rank()]);
    EXPECT_FALSE(vote);
    EXPECT_THAT(vote.failures, ElementsAre(Pair(1, ""), Pair(2, kept)));
  });
}

TEST(Protocol, APhaseGivesItsResultOrEachRankItsOwnKindOfError) {
  run_groups(3, [](const Group& world) {
    EXPECT_EQ(world.phase("count", [&] { return world.rank() + 1; }), world.rank() + 1);
    const auto pair = world.subgroup({2, 0});
    const auto load = [&] {
      world.phase("load", [&] {
        if (world.rank() == 1) throw std::out_of_range("no such file");
        world.rank() == 0 ? pair.value().barrier() : world.barrier();
      });
    };
    if (world.rank() == 1) {
      EXPECT_THROW(load(), std::out_of_range);
    } else {
      EXPECT_STREQ(thrown_by<RemoteFailure>(load).what(), "phase 'load': rank 1 failed: no such file");
      pair.value().barrier();
    }
    world.barrier();
  });
}

TEST(Protocol, ASubgroupThatAnExceptionDropsIsNoLostPeer) {
  run_groups(2, [](const Group& world) {
    const auto work = [&] {
      world.phase("split", [&] {
        const Group pair = world.subgroup({1, 0}).value();
        if (world.rank() == 1) throw ValueError("enough");
        pair.barrier();
      });
    };
    if (world.rank() == 1) {
      EXPECT_THROW(work(), ValueError);
    } else {
      EXPECT_EQ(thrown_by<RemoteFailure>(work).phase, "split");
    }
  });
}

TEST(Protocol, AGroupThatHasRestartedIsOutOfThePhaseBeforeThatCloses) {
  run_communicators(1, [](auto communicator) {
    communicator->family().open_phase(7, "load");
    communicator->transport().raise_alarm(7, "enough");
    EXPECT_TRUE(communicator->is_abandoned());
    communicator->restart(7);
    EXPECT_FALSE(communicator->is_abandoned());
  });
}

TEST(Protocol, AStandoffWithdrawsBothHalvesOfBothCalls) {
  run_groups(2, [](const Group& world) {
    const int peer = 1 - world.rank();
    const auto number = [](std::int64_t value) { return full({1}, value, DType::Int64, Device("cpu")); };
    for (std::int64_t round = 0; round < 20; ++round) {
      thrown_by<CollectiveMismatch>(
          [&] { static_cast<void>(world.send_receive(number(-1), peer, peer, world.rank())); });
      if (world.rank() == round % 2) {
        world.send(number(round), peer, peer);
      } else {
        EXPECT_EQ(world.receive(peer, world.rank()).item<std::int64_t>(), round);
      }
    }
  });
}

TEST(Protocol, APhaseOfAShrunkGroupReachesWhatIsLeftOfItsSubgroups) {
  run_groups(3, [](const Group& world) {
    const Group all = world.subgroup({0, 1, 2}).value();
    const auto intact = all.subgroup({0, 1});
    if (world.rank() == 2) return;
    const Group rest = world.shrink();
    for (const Group& inner : {intact.value(), all.shrink()}) {
      const auto work = [&] {
        rest.phase("go on", [&] {
          if (rest.rank() == 0) throw ValueError("enough");
          inner.barrier();
        });
      };
      if (rest.rank() == 0) {
        EXPECT_THROW(work(), ValueError);
      } else {
        EXPECT_EQ(thrown_by<RemoteFailure>(work).phase, "go on");
      }
    }
  });
}

TEST(Protocol, PhasesThatFailInTheMiddleOfSendsLeaveNothingBehind) {
  run_groups(3, [](const Group& world) {
    const Device cpu("cpu");
    for (std::int64_t round = 0; round < 30; ++round) {
      const auto pass_on = [&](std::int64_t value) {
        const Array x = full({round % 2 == 0 ? 1 : 100'000}, value, DType::Int64, cpu);
        EXPECT_EQ(
            world.send_receive(x, (world.rank() + 1) % 3, (world.rank() + 2) % 3)[-1].item<std::int64_t>(),
            value);
      };
      const bool fails = round % 3 == world.rank();
      const auto work = [&] {
        world.phase("ring", [&] {
          for (std::int64_t step = 0; !fails || step < round % 4; ++step) pass_on(-step);
          throw ValueError("enough");
        });
      };
      if (fails) {
        EXPECT_THROW(work(), ValueError);
      } else {
        EXPECT_THAT(thrown_by<RemoteFailure>(work).failures, ElementsAre(Pair(round % 3, "enough")));
      }
      pass_on(round);
    }
  });
}

}  // namespace
}  // namespace phalanx::dist
