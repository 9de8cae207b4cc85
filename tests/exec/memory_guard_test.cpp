// The memory guard as C++ spells it.
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>

#include "exec/guarded_device.hpp"

namespace phalanx::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Pressure, HasLowerCaseNames) {
  EXPECT_THAT(tabulate(5, [](int level) { return to_string(static_cast<Pressure>(level)); }),
              ElementsAre("none", "low", "medium", "high", "critical"));
}

TEST_P(GuardedDevice, HooksDropArraysInOrderUntilARequestFits) {
  std::vector<Array> cache{block(8 * kMiB), block(8 * kMiB), block(8 * kMiB)};
  std::vector<int> called;
  for (const int priority : {2, 0, 1}) {
    const auto drop = [&, priority](std::size_t /*bytes_short*/) {
      called.push_back(priority);
      cache.pop_back();
    };
    add_hook(std::to_string(priority), drop, priority);
  }
  allow(4 * kMiB);
  EXPECT_TRUE(counts_from(block(16 * kMiB, 3), 3));
  EXPECT_THAT(called, ElementsAre(0, 1));
  EXPECT_TRUE(kept_budget());
}

TEST_P(GuardedDevice, ACallbackThatHoldsAnArrayIsDroppedOutsideTheLock) {
  const std::size_t before = live_bytes();
  memory().add_hook("holder", [x = block(kMiB)](std::size_t /*bytes_short*/) {});
  memory().on_pressure([x = block(kMiB)](Pressure /*level*/) {});
  memory().set_oom_policy(CheckpointAndFail{[x = block(kMiB)] {}});
  EXPECT_THROW(memory().add_hook("holder", [x = block(kMiB)](std::size_t /*bytes_short*/) {}), ValueError);
  memory().remove_hook("holder");
  memory().on_pressure({});
  memory().set_oom_policy(Fail{});
  EXPECT_EQ(live_bytes(), before);
}

TEST_P(GuardedDevice, WhatAHookThrowsIsTheCause) {
  const Array x = block(8 * kMiB);
  const Array y = x + 1;
  const std::size_t before = live_bytes();
  add_hook("broken", [](std::size_t /*bytes_short*/) { throw std::range_error("no cache"); });
  allow(4 * kMiB);
  try {
    eval(y);
    ADD_FAILURE() << "nothing was thrown";
  } catch (const CallbackFailed& error) {
    EXPECT_EQ(error.callback, "broken");
    EXPECT_THAT(error.what(), HasSubstr("no cache"));
    EXPECT_THROW(std::rethrow_exception(error.cause), std::range_error);
  }
  EXPECT_EQ(live_bytes(), before);
  memory().set_budget(0);
  EXPECT_TRUE(counts_from(y, 1));
}

TEST_P(GuardedDevice, ARefusalListsTheLargestArrays) {
  const Array small = block(4 * kMiB);
  const Array large = block(8 * kMiB);
  allow(kMiB);
  try {
    (void)block(6 * kMiB);
    ADD_FAILURE() << "nothing was thrown";
  } catch (const BudgetExceeded& error) {
    ASSERT_GE(error.largest_arrays.size(), 2);
    EXPECT_EQ(error.largest_arrays[0].shape, large.shape());
    EXPECT_EQ(error.largest_arrays[0].dtype, DType::Int32);
    EXPECT_EQ(error.largest_arrays[1].bytes, small.nbytes());
  }
}

TEST_P(GuardedDevice, EachPolicyEndsInOutOfMemoryIfNothingFits) {
  const Array huge = arange(memory().stats().device_total_bytes) + 1;
  int checkpoints = 0;
  for (const OomPolicy& policy :
       std::vector<OomPolicy>{Fail{}, WaitAndRetry{0.01}, CheckpointAndFail{[&] { ++checkpoints; }}}) {
    memory().set_oom_policy(policy);
    EXPECT_THROW(eval(huge), OutOfMemory);
  }
  EXPECT_EQ(checkpoints, 1);
}

TEST_P(GuardedDevice, TheGuardRefusesBadArguments) {
  EXPECT_THROW(memory().set_oom_policy(WaitAndRetry{-1}), ValueError);
  EXPECT_THROW(memory().set_oom_policy(WaitAndRetry{std::numeric_limits<double>::quiet_NaN()}), ValueError);
  EXPECT_THROW(memory().set_oom_policy(CheckpointAndFail{}), ValueError);
  EXPECT_THROW(memory().add_hook("empty", {}), ValueError);
  EXPECT_THROW(memory().remove_hook("empty"), ValueError);
  EXPECT_THROW(Device("cpu").memory().set_spill(kMiB), Unsupported);
}

TEST_P(GuardedDevice, AReservationIsNoPressure) {
  std::vector<Pressure> told;
  memory().on_pressure([&](Pressure level) { told.push_back(level); });
  allow(40 * kMiB);
  memory().reserve(36 * kMiB);
  const std::size_t reserved = memory().stats().reserved_bytes;
  EXPECT_EQ(memory().pressure(), Pressure::None);
  const Array x = block(32 * kMiB);
  EXPECT_EQ(memory().stats().reserved_bytes, reserved);
  EXPECT_THAT(told, ElementsAre(Pressure::Low));
}

TEST_P(GuardedDevice, ArraysOfFourTimesTheBudgetSpillAndReturn) {
  if (!can_spill()) GTEST_SKIP() << "the CPU has nowhere to spill to";
  memory().set_spill(64 * kMiB);
  allow(8 * kMiB);
  const std::vector<Array> arrays = tabulate(16, [](int i) { return block(2 * kMiB, i); });
  EXPECT_GE(memory().stats().spilled_bytes, 24 * kMiB);
  for (const Array& x : arrays) x[0] = x[1] + 10;
  for (int i = 0; const Array& x : arrays) {
    EXPECT_EQ(x[0].item<int>(), i + 11);
    EXPECT_TRUE(counts_from(x[Slice{1}], ++i));
  }
  EXPECT_TRUE(kept_budget());
}

}  // namespace
}  // namespace phalanx::testing
