#include <string>
#include <utility>

#include <gmock/gmock.h>

#include "dist/call.hpp"
#include "dist/threads.hpp"

namespace phalanx::dist {
namespace {

using Operation = CommunicationOperation;
using testing::ElementsAre;
using testing::Pair;

void announce(detail::Communicator& communicator, Operation operation, const Arguments& arguments) {
  communicator.run(operation, [&](Call& call) {
    call.declare(arguments);
    call.open();
  });
}

TEST(Protocol, AMismatchNamesTheOddRankFirstAndLeavesTheGroupUsable) {
  run_communicators(4, [](auto communicator) {
    const Arguments arguments{.dtype = DType::Float32, .shape = {communicator->rank() == 2 ? 1500 : 1000}};
    announce(*communicator, Operation::Barrier, {});
    const auto error =
        thrown_by<CollectiveMismatch>([&] { announce(*communicator, Operation::AllReduceSum, arguments); });
    EXPECT_STREQ(error.what(),
                 "all_reduce_sum #2: rank 2 passed float32 (1500,), ranks 0, 1 and 3 passed float32 (1000,)");
    EXPECT_EQ(error.calls.size(), 4);
    EXPECT_EQ(error.calls.at(2), "all_reduce_sum with float32 (1500,)");
    announce(*communicator, Operation::Barrier, {});
  });
}

TEST(Protocol, AnOmittedArrayFitsAnyButTheGivenOnesMustFitEachOther) {
  run_communicators(3, [](auto communicator) {
    const int rank = communicator->rank();
    Arguments arguments{.root = 0};
    if (rank != 1) arguments = {.dtype = DType::Int32, .shape = {4}, .root = 0};
    announce(*communicator, Operation::Broadcast, arguments);
    if (rank == 2) arguments.dtype = DType::Int64;
    const auto error =
        thrown_by<CollectiveMismatch>([&] { announce(*communicator, Operation::Broadcast, arguments); });
    EXPECT_STREQ(error.what(),
                 "broadcast #2: rank 0 passed int32 (4,) and root 0, rank 1 passed root 0, "
                 "rank 2 passed int64 (4,) and root 0");
  });
}

TEST(Protocol, AFailureInTheMiddleOfATransferReachesEveryRank) {
  run_communicators(3, [](auto communicator) {
    const auto read = [&](std::size_t offset, std::span<std::byte>) {
      if (communicator->rank() == 1 && offset == shm::kChunkBytes) throw ValueError("the disk is gone");
    };
    const auto transfer = [&] {
      communicator->run(Operation::AllReduceSum, [&](Call& call) {
        call.open();
        call.sum(DType::Int64, 3 * shm::kChunkBytes, read, [](std::size_t, std::span<const std::byte>) {});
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
    announce(*communicator, Operation::Barrier, {});
  });
}

TEST(Protocol, AnInterruptedRankLeavesAndTheGroupRepeatsThat) {
  struct Interrupt {};
  run_communicators(2, [](auto communicator) {
    if (communicator->rank() == 1) {
      thrown_by<Interrupt>([&] {
        communicator->run(Operation::Barrier, [](Call& call) { call.attempt([] { throw Interrupt{}; }); });
      });
    }
    for (int repeat = 0; repeat < 2; ++repeat) {
      const auto error = thrown_by<PeerFailed>([&] { announce(*communicator, Operation::Barrier, {}); });
      EXPECT_THAT(error.what(), testing::EndsWith("rank 1 left the group when a call was interrupted"));
      EXPECT_THAT(error.ranks, ElementsAre(1));
    }
  });
}

TEST(Protocol, ARanksOwnFailureOutranksThePeersDeath) {
  run_communicators(2, [](auto communicator) {
    if (communicator->rank() == 1) return;
    thrown_by<IndexError>([&] {
      communicator->run(Operation::Barrier, [](Call& call) {
        call.attempt([] { throw IndexError("out of range"); });
        call.open();
      });
    });
    EXPECT_THAT(thrown_by<PeerFailed>([&] { announce(*communicator, Operation::Barrier, {}); }).ranks,
                ElementsAre(1));
  });
}

TEST(Protocol, ASecondCallAtOnceIsRefusedAndNotCounted) {
  run_communicators(1, [](auto communicator) {
    communicator->run(Operation::Barrier, [&](Call& call) {
      thrown_by<InvalidState>([&] { announce(*communicator, Operation::Barrier, {}); });
      call.open();
    });
    communicator->run(Operation::Barrier, [](Call& call) { EXPECT_EQ(call.header().sequence, 2); });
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

}  // namespace
}  // namespace phalanx::dist
