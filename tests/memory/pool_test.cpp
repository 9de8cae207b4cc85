#include "memory/pool.hpp"

#include <random>

#include <gtest/gtest.h>
#include <phalanx/errors.hpp>

#include "support/simulated_gpu.hpp"

namespace phalanx::memory {
namespace {

constexpr std::size_t kKiB = 1024;

class PoolTest : public ::testing::Test {
 protected:
  testing::SimulatedGpu gpu;
  Pool pool{Device("cpu"), gpu, 0};
};

TEST_F(PoolTest, ReusesABlockOnlyIfLittleIsWasted) {
  const void* first = pool.allocate(100 * kKiB).get();
  EXPECT_EQ(pool.allocate(98 * kKiB).get(), first);
  EXPECT_NE(pool.allocate(50 * kKiB).get(), first);
  EXPECT_EQ(pool.stats().reserved_bytes, 150 * kKiB);
  EXPECT_EQ(pool.stats().used_bytes, 0);
}

TEST_F(PoolTest, CountsTheDriversRounding) {
  const Buffer buffer = pool.allocate((2048 * kKiB) + 1);
  EXPECT_EQ(pool.stats().reserved_bytes, 4096 * kKiB);
}

TEST_F(PoolTest, ReleasesTheCacheWhenTheDeviceIsFull) {
  gpu.capacity = 100 * kKiB;
  (void)pool.allocate(80 * kKiB);
  const Buffer kept = pool.allocate(60 * kKiB);
  EXPECT_EQ(pool.stats().oom_recoveries, 1);
  try {
    (void)pool.allocate(50 * kKiB);
    FAIL();
  } catch (const OutOfMemory& error) {
    EXPECT_EQ(error.requested_bytes, 50 * kKiB);
    EXPECT_EQ(error.free_bytes, 40 * kKiB);
  }
  EXPECT_EQ(pool.stats().reserved_bytes, 60 * kKiB);
}

TEST_F(PoolTest, ShrinksToALoweredBudgetAsBuffersAreDropped) {
  Buffer buffer = pool.allocate(64 * kKiB);
  pool.set_budget(16 * kKiB);
  EXPECT_THROW((void)pool.allocate(1), BudgetExceeded);
  buffer = {};
  EXPECT_EQ(pool.stats().reserved_bytes, 0);
}

TEST_F(PoolTest, AReservationIsTradedForBlocks) {
  constexpr std::size_t kReserved = 40 * 1024 * kKiB;
  pool.reserve(kReserved);
  gpu.capacity = kReserved;
  for (const std::size_t bytes : {kKiB, 1500 * kKiB, kReserved - (4096 * kKiB), 700 * kKiB}) {
    const Buffer buffer = pool.allocate(bytes);
    EXPECT_EQ(pool.stats().reserved_bytes, kReserved);
  }
  EXPECT_THROW(pool.reserve(kReserved + 1), OutOfMemory);
  EXPECT_EQ(pool.stats().reserved_bytes, kReserved);
  pool.empty_cache();
  EXPECT_EQ(pool.stats().reserved_bytes, 0);
}

TEST_F(PoolTest, NeverPassesTheBudgetAndRefusesOnlyWhatCannotFit) {
  constexpr std::size_t kBudget = 1024 * kKiB;
  pool.set_budget(kBudget);
  std::minstd_rand random(1);
  std::vector<Buffer> live(32);
  int refusals = 0;
  for (int round = 0; round < 5000; ++round) {
    Buffer& slot = live[random() % live.size()];
    slot = {};
    const std::size_t bytes = (1 + (random() % 100)) * kKiB;
    try {
      slot = pool.allocate(bytes);
    } catch (const BudgetExceeded& error) {
      ++refusals;
      ASSERT_GT(error.used_bytes + bytes, kBudget);
    }
    const MemoryStats stats = pool.stats();
    ASSERT_EQ(stats.reserved_bytes, stats.device_total_bytes - stats.device_free_bytes);
  }
  EXPECT_GT(refusals, 0);
  EXPECT_LE(pool.stats().peak_bytes, kBudget);
}

}  // namespace
}  // namespace phalanx::memory
