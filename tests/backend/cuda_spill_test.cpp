// The order of the copies to and from the host, on the fake GPU, which aborts at a missing wait.
#if PHALANX_CUDA || PHALANX_ROCM

#include <algorithm>
#include <random>

#include <gtest/gtest.h>
#include <phalanx/errors.hpp>

#include "backend/cuda_fixtures.hpp"
#include "backend/cuda_hip/spill_streams.hpp"

namespace phalanx::testing {
namespace {

using namespace backend::cuda_hip;
using backend::HostLink;
using Mark = HostLink::Mark;

constexpr std::size_t kChunk = 2 << 20;
constexpr std::size_t kBytes = 4 * kChunk;

TEST(MarkedRanges, AgreesWithAMarkForEachByte) {
  std::mt19937 random(1);
  const std::array<std::byte, 64> memory{};
  std::array<Mark, 64> expected{};
  MarkedRanges ranges;
  for (Mark mark = 1; mark < 5000; ++mark) {
    const std::size_t start = random() % 64;
    const std::size_t bytes = 1 + (random() % std::min<std::size_t>(64 - start, 20));
    const auto range = std::span(memory).subspan(start, bytes);
    const auto marks = std::span(expected).subspan(start, bytes);
    ASSERT_EQ(ranges.latest(range), std::ranges::max(marks));
    ASSERT_EQ(ranges.covers(range), std::ranges::min(marks) != 0);
    const bool erases = random() % 4 == 0;
    erases ? ranges.erase(range) : ranges.note(range, mark);
    std::ranges::fill(marks, erases ? 0 : mark);
  }
}

TEST(MarkedRanges, ForgetsOnTheSafeSide) {
  const std::vector<std::byte> memory(3 * MarkedRanges::kMostNotes);
  MarkedRanges ranges;
  for (std::size_t i = 0; i < memory.size(); ++i) ranges.note({&memory[i], 1}, i + 1);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < memory.size(); ++i) {
    ASSERT_GE(ranges.latest({&memory[i], 1}), i + 1);
    kept += ranges.covers({&memory[i], 1}) ? 1 : 0;
  }
  EXPECT_LE(kept, MarkedRanges::kMostNotes);
  EXPECT_TRUE(ranges.covers({&memory.back(), 1}));
}

class VendorSpill : public ::testing::TestWithParam<const Vendor*> {
 protected:
  void TearDown() override {
    device.heal();
    link.free_host(host);
  }

  /// Work on the main stream that writes all of the range, and reads `source`.
  Mark work_on(std::byte* block, std::size_t bytes) {
    device.backend->copy({block}, {source}, bytes);
    return link.mark();
  }
  static bool is_unfinished(const void* address) {
    return FakeDevice::ask("fake_is_unfinished", address) != 0;
  }
  static bool took_wait() {
    std::array<std::intptr_t, 2> streams{};
    bool any = false;
    while (FakeDevice::ask("fake_take_wait", streams.data()) != 0) any = true;
    return any;
  }
  std::byte* allocate(std::size_t bytes) {
    return static_cast<std::byte*>(device.copy_in(std::vector<char>(bytes, 7)));
  }

  FakeDevice device{*GetParam()};
  HostLink& link = *device.backend->host_link();
  std::byte* source = allocate(kBytes);
  std::byte* block = allocate(2 * kBytes);
  std::byte* host = link.allocate_host(2 * kBytes);
};

INSTANTIATE_TEST_SUITE_P(Fake, VendorSpill, ::testing::Values(&kNvidia, &kAmd),
                         [](const auto& info) { return info.param->name; });

TEST_P(VendorSpill, TheFakeCatchesEachMissingWait) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // No driver survives a plain fork.
  // In order: out for work, in for work, in for each of four chunks out, and work for in.
  const auto swap_without_wait = [&](int nth) {
    device.fail(device.driver->stream_wait.name, 0, nth);
    (void)link.evict(host, block, kBytes, work_on(block, kBytes), false);
    link.restore(block, host + kBytes, kBytes, 0);
    work_on(block, kBytes);
  };
  for (const int nth : {1, 3, 6, 7}) EXPECT_DEATH(swap_without_wait(nth), "a race") << nth;
  swap_without_wait(8);
}

TEST_P(VendorSpill, AnEvictionWaitsForNoLaterWorkAndNoOtherRestore) {
  const Mark last_use = work_on(block, kBytes);
  std::byte* other = allocate(256);
  work_on(other, 256);
  link.restore(block + kBytes, host + kBytes, kBytes, 0);
  link.await(link.evict(host, block, kBytes, last_use, false));
  FakeDevice::ask("fake_host_reads", static_cast<const void*>(host), kBytes);
  EXPECT_EQ(std::count(host, host + kBytes, std::byte{7}), kBytes);
  EXPECT_TRUE(is_unfinished(other));
  EXPECT_TRUE(is_unfinished(block + kBytes));
}

TEST_P(VendorSpill, ARestoreWaitsOnlyForTheChunksInItsWay) {
  std::byte* other = allocate(256);
  const Mark last_use = work_on(block, kBytes);
  work_on(other, 256);
  (void)link.evict(host, block, kBytes, last_use, false);
  link.restore(block, host + kBytes, kChunk, 0);
  const int status = device.driver->stream_synchronize([&] {
    std::array<std::intptr_t, 2> streams{};
    while (FakeDevice::ask("fake_take_wait", streams.data()) != 0) {
    }
    return reinterpret_cast<void*>(streams[1]);  // The last wait was that of the work for the restore.
  }());
  ASSERT_EQ(status, 0);
  EXPECT_FALSE(is_unfinished(block));
  EXPECT_TRUE(is_unfinished(block + kChunk));
  EXPECT_TRUE(is_unfinished(other));
}

TEST_P(VendorSpill, AClaimWaitsOnlyOnceAndOnlyForAnEviction) {
  (void)link.evict(host, block, kBytes, HostLink::kNow, false);
  took_wait();
  link.claim(block + kBytes, kBytes);
  EXPECT_FALSE(took_wait());
  link.claim(block + kChunk, kChunk);
  EXPECT_TRUE(took_wait());
  link.claim(block, 256);
  EXPECT_FALSE(took_wait());
  work_on(block, 2 * kChunk);
}

TEST_P(VendorSpill, AMarkOlderThanTheRingStillHolds) {
  const Mark last_use = work_on(block, kBytes);
  for (Mark i = 0; i < 2 * MarkedStream::kRing; ++i) (void)link.mark();
  const Mark filled = link.evict(host, block, kBytes, last_use, false);
  for (Mark i = 0; i < MarkedStream::kRing + 1; ++i)
    (void)link.evict(host + kBytes, block + kBytes, 4, last_use, false);
  link.restore(allocate(kBytes), host, kBytes, filled);
  link.claim(block, kBytes);
  work_on(block, kBytes);
  EXPECT_EQ(device.copy_out<char>(block, 4), std::vector<char>(4, 7));
}

TEST_P(VendorSpill, AFailedCopyLeavesNothingRunning) {
  device.fail(device.driver->download.name, 999, 3);
  EXPECT_THROW((void)link.evict(host, block, kBytes, HostLink::kNow, false), DriverError);
  work_on(block, kBytes);
  device.fail(device.driver->upload.name, 999, 3);
  EXPECT_THROW(link.restore(block, host, kBytes, HostLink::kNow), DriverError);
  link.claim(block, kBytes);
  work_on(block, kBytes);
  device.fail(device.driver->host_allocate.name, kOutOfMemory);
  EXPECT_EQ(link.allocate_host(kBytes), nullptr);
  device.heal();
  EXPECT_EQ(link.allocate_host(std::size_t{1} << 60), nullptr);
}

/// Hands out runs of slots at random, and reuses those that come back at once.
class Slots {
 public:
  static constexpr std::size_t kSlotBytes = 64;

  Slots(std::byte* start, std::size_t count) : start_(start), taken_(count, '-') {}

  std::byte* take(std::size_t bytes, std::mt19937& random) {
    const std::size_t at = taken_.find(std::string(bytes / kSlotBytes, '-'), random() % taken_.size());
    if (at == std::string::npos) return nullptr;
    taken_.replace(at, bytes / kSlotBytes, bytes / kSlotBytes, '#');
    return start_ + (at * kSlotBytes);
  }
  void give(std::byte*& memory, std::size_t bytes) {
    if (memory == nullptr) return;
    const auto at = static_cast<std::size_t>(std::exchange(memory, nullptr) - start_) / kSlotBytes;
    taken_.replace(at, bytes / kSlotBytes, bytes / kSlotBytes, '-');
  }

 private:
  std::byte* start_;
  std::string taken_;
};

TEST_P(VendorSpill, RandomTrafficHasNoRaceAndLosesNoValue) {
  struct Array {
    std::size_t bytes = 0;
    std::byte* block = nullptr;
    std::byte* host = nullptr;  ///< It has the values, if it is there.
    Mark last_use = 0;
    Mark filled = 0;
    char value = 0;
  };
  std::mt19937 random(2);
  Slots blocks(block, 12);
  Slots hosts(host, 24);
  std::array<Array, 8> arrays;
  int checks = 0;
  for (int step = 0; step < 20'000; ++step) {
    Array& array = arrays.at(random() % arrays.size());
    const auto write = [&] {
      const std::vector<char> values(array.bytes, array.value = static_cast<char>(step));
      device.backend->upload(array.block, 0, std::as_bytes(std::span(values)));
      array.last_use = random() % 8 == 0 ? HostLink::kNow : link.mark();
      hosts.give(array.host, array.bytes);
    };
    const auto choice = random() % 100;
    if (array.block == nullptr && array.host == nullptr) {
      array.bytes = (1 + (random() % 4)) * Slots::kSlotBytes;
      if ((array.block = blocks.take(array.bytes, random)) == nullptr) continue;
      link.claim(array.block, array.bytes);
      write();
    } else if (choice < 10) {
      blocks.give(array.block, array.bytes);
      hosts.give(array.host, array.bytes);
    } else if (array.block == nullptr && choice < 13) {
      link.await(array.filled);
      FakeDevice::ask("fake_host_reads", static_cast<const void*>(array.host), array.bytes);
      ASSERT_EQ(std::count(array.host, array.host + array.bytes, std::byte(array.value)), array.bytes);
      ++checks;
    } else if (array.block == nullptr) {
      if ((array.block = blocks.take(array.bytes, random)) == nullptr) continue;
      link.restore(array.block, array.host, array.bytes, array.filled);
      if (choice < 50) hosts.give(array.host, array.bytes);
    } else if (choice < 12) {
      ASSERT_EQ(device.copy_out<char>(array.block, array.bytes), std::vector<char>(array.bytes, array.value));
      ++checks;
    } else if (choice < 30) {
      write();
    } else if (choice < 45) {
      device.backend->copy({source}, {array.block}, array.bytes);
      array.last_use = link.mark();
    } else {
      const bool is_there = array.host != nullptr;
      if (!is_there && (array.host = hosts.take(array.bytes, random)) == nullptr) continue;
      array.filled = link.evict(array.host, array.block, array.bytes, array.last_use, is_there);
      blocks.give(array.block, array.bytes);
    }
  }
  EXPECT_GT(checks, 200);
}

}  // namespace
}  // namespace phalanx::testing

#endif
