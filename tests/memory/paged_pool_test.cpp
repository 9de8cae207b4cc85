// The pool on a device with virtual memory.
#include <algorithm>
#include <cstring>
#include <random>
#include <stdexcept>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <phalanx/errors.hpp>

#include "backend/gpu_backend.hpp"
#include "backend/paging.hpp"
#include "memory/pool.hpp"

namespace phalanx::memory {
namespace {

constexpr std::size_t kPage = 16 << 10;
constexpr std::size_t kBudget = 256 * kPage;

/// It throws for an access to a page that is not mapped, and scrambles the pages that lose their values.
class PagedDevice final : public backend::GpuBackend, public backend::Paging {
 public:
  PagedDevice() : GpuBackend({32, 4}) {}

  [[nodiscard]] backend::Traits traits() const override { return {.page_bytes = kPage}; }
  core::MemoryInfo memory_info() override { return {capacity - held, capacity}; }
  std::unique_ptr<backend::Kernel> compile(const kernel::ir::Program& /*program*/) override {
    return nullptr;
  }
  std::unique_ptr<backend::Event> record() override { return nullptr; }
  Paging* paging() override { return this; }

  backend::Handle allocate(std::size_t bytes) override {
    if (bytes > capacity - held) return nullptr;
    held += bytes;
    std::vector<std::byte> memory(bytes);
    const backend::Handle handle = memory.data();
    own_.emplace(handle, std::move(memory));
    return handle;
  }
  void free(backend::Handle memory) noexcept override { held -= own_.extract(memory).mapped().size(); }

  void upload(backend::Handle to, std::size_t offset, std::span<const std::byte> from) override {
    std::memcpy(reach({to, offset}, from.size()), from.data(), from.size());
  }
  void download(std::span<std::byte> to, backend::Handle from, std::size_t offset) override {
    std::memcpy(to.data(), reach({from, offset}, to.size()), to.size());
  }
  void copy(backend::Place to, backend::Place from, std::size_t bytes) override {
    std::memcpy(reach(to, bytes), reach(from, bytes), bytes);
  }

  [[nodiscard]] std::size_t page_bytes() const override { return kPage; }
  [[nodiscard]] std::byte* start() const override { return range_.data(); }
  [[nodiscard]] std::size_t length() const override { return range_.size(); }

  bool map(std::size_t offset, std::size_t bytes) override {
    if (bytes > capacity - held) return false;
    set(offset, bytes, true);
    held += bytes;
    ++changes;
    return true;
  }
  void unmap(std::size_t offset, std::size_t bytes) noexcept override {
    set(offset, bytes, false);
    held -= bytes;
  }
  bool move(std::size_t to, std::size_t from, std::size_t bytes) override {
    unmap(from, bytes);
    if (fail_moves) throw DriverError(1, "move", "the test asked for it");
    return map(to, bytes);
  }

  std::size_t capacity = 4 * kBudget;
  std::size_t held = 0;
  int changes = 0;
  bool fail_moves = false;

 private:
  void set(std::size_t offset, std::size_t bytes, bool mapped) {
    EXPECT_EQ((offset | bytes) % kPage, 0);
    for (std::size_t page = offset / kPage; page < (offset + bytes) / kPage; ++page) {
      EXPECT_NE(mapped_.at(page), mapped);
      mapped_[page] = mapped;
    }
    std::memset(start() + offset, 0xee, bytes);
  }

  std::byte* reach(backend::Place place, std::size_t bytes) {
    std::byte* first = static_cast<std::byte*>(place.memory) + place.offset;
    if (own_.contains(place.memory)) return first;
    const auto offset = static_cast<std::size_t>(first - start());
    for (std::size_t page = offset / kPage; page <= (offset + bytes - 1) / kPage; ++page) {
      if (!mapped_.at(page)) throw std::logic_error("the page is not mapped");
    }
    return first;
  }

  mutable std::vector<std::byte> range_ = std::vector<std::byte>(8 * kBudget);
  std::vector<bool> mapped_ = std::vector<bool>(8 * kBudget / kPage);
  std::map<backend::Handle, std::vector<std::byte>> own_;
};

class PagedPoolTest : public ::testing::Test {
 protected:
  /// An array whose values follow from its seed.
  struct Filled {
    Buffer buffer;
    std::size_t bytes = 0;
    int seed = 0;

    [[nodiscard]] std::vector<std::byte> values() const {
      std::vector<std::byte> all(bytes, static_cast<std::byte>(seed));
      for (std::size_t i = 0; i < bytes; i += 251) all[i] = static_cast<std::byte>((i / 251) + (seed / 256));
      return all;
    }
  };

  Filled make(std::size_t bytes) {
    Filled array{pool.allocate(bytes), bytes, ++seeds};
    pool.upload(array.buffer, 0, array.values());
    array.buffer.become_array(DType::UInt8, shape);
    return array;
  }

  /// Adds arrays until one is refused.
  void fill_up(const std::function<std::size_t()>& size) {
    try {
      while (true) live.push_back(make(size()));
    } catch (const BudgetExceeded&) {
      return;
    }
  }

  void drop_every_other() {
    std::erase_if(live, [](const Filled& array) { return array.seed % 2 == 0; });
  }

  void expect_intact() {
    for (const Filled& array : live) {
      std::vector<std::byte> values(array.bytes);
      pool.download(values, array.buffer, 0);
      ASSERT_TRUE(values == array.values()) << array.seed;
    }
    EXPECT_EQ(pool.stats().reserved_bytes, device.held);
    EXPECT_LE(pool.stats().peak_bytes, kBudget);
  }

  void TearDown() override {
    live.clear();
    pool.empty_cache();
    EXPECT_EQ(pool.stats().used_bytes + pool.stats().spilled_bytes + device.held, 0);
  }

  const Shape shape{1};
  PagedDevice device;
  Pool pool{Device("cpu"), device, kBudget};
  std::vector<Filled> live;
  std::minstd_rand random{3};
  int seeds = 0;
};

TEST_F(PagedPoolTest, SplitsAndMergesWithoutTheDriver) {
  (void)make(64 * kPage);
  for (int i = 0; i < 7; ++i) live.push_back(make((9 * kPage) + 512));
  expect_intact();
  live.clear();
  (void)make(64 * kPage);
  EXPECT_EQ(device.changes, 1);
}

TEST_F(PagedPoolTest, MovesPagesAndNotBlocksToJoinLargeHoles) {
  fill_up([] { return 32 * kPage; });
  ASSERT_EQ(live.size(), 8);
  drop_every_other();
  const backend::Handle second = live[1].buffer.get();
  live.push_back(make(128 * kPage));
  EXPECT_EQ(live[1].buffer.get(), second);
  expect_intact();
}

class HolesTest : public PagedPoolTest, public ::testing::WithParamInterface<std::size_t> {};

TEST_P(HolesTest, AreClosedForALargeBlock) {
  fill_up([] { return GetParam(); });
  drop_every_other();
  live.push_back(make((kBudget - pool.used()) - (kBudget / 32)));
  expect_intact();
}

TEST_P(HolesTest, LeaveRoomForLiveDataAfterRandomUse) {
  const auto size = [&] { return 512 * (1 + (random() % (GetParam() / 256))); };
  for (int round = 0; round < 6; ++round) {
    fill_up(size);
    std::erase_if(live, [&](const Filled&) { return random() % 2 == 0; });
  }
  fill_up([] { return 8 * kPage; });
  fill_up([] { return kPage; });
  std::size_t bytes = 0;
  for (const Filled& array : live) bytes += array.bytes;
  EXPECT_GE(bytes, kBudget * 97 / 100);
  expect_intact();
}

INSTANTIATE_TEST_SUITE_P(Sizes, HolesTest,
                         ::testing::Values(1024, kPage / 2, kPage * 3 / 4, kPage * 3 / 2, (5 * kPage) + 512,
                                           (33 * kPage) + 512));

TEST_F(PagedPoolTest, PinnedBlocksStayPut) {
  fill_up([] { return kPage / 2; });
  drop_every_other();
  Pins pins;
  const backend::Handle pinned = pins.hold(live[100].buffer, false);
  const Filled large = make(120 * kPage);
  EXPECT_EQ(live[100].buffer.get(), pinned);
  expect_intact();
}

TEST_F(PagedPoolTest, AFailureInTheMiddleOfAMoveLosesNothing) {
  fill_up([] { return (5 * kPage) + 512; });
  drop_every_other();
  device.fail_moves = true;
  pool.empty_cache();
  pool.set_budget(device.held);
  EXPECT_THROW((void)make(4 * kPage), DriverError);
  EXPECT_EQ(std::ranges::count(live, nullptr, [](const Filled& array) { return array.buffer.get(); }), 1);
  device.fail_moves = false;
  pool.set_budget(kBudget);
  expect_intact();
  for (const Filled& array : live) EXPECT_NE(Pins().hold(array.buffer, false), nullptr);
  expect_intact();
}

TEST_F(PagedPoolTest, ABudgetBelowAPageHoldsSmallBlocks) {
  pool.set_budget(kPage / 2);
  fill_up([] { return 1024; });
  EXPECT_EQ(live.size(), kPage / 2 / 1024);
}

TEST_F(PagedPoolTest, AFullDeviceIsMetByMovingBlocks) {
  pool.set_budget(0);
  device.capacity = kBudget;
  for (int i = 0; i < 500; ++i) live.push_back(make(kPage / 2));
  drop_every_other();
  live.push_back(make(120 * kPage));
  EXPECT_EQ(pool.stats().oom_recoveries, 1);
  EXPECT_THROW((void)make(20 * kPage), OutOfMemory);
  expect_intact();
}

TEST_F(PagedPoolTest, AReservationServesAnySizesWhenTheDeviceIsFull) {
  pool.reserve(100 * kPage);
  const std::size_t reserved = device.capacity = device.held;
  for (int round = 0; round < 300; ++round) {
    if (live.size() == 6) live.erase(live.begin() + static_cast<int>(random() % 6));
    live.push_back(make(512 + (random() % (15 * kPage))));
    ASSERT_EQ(device.held, reserved);
  }
  expect_intact();
}

TEST_F(PagedPoolTest, SpillsTheLeastRecentlyUsed) {
  pool.set_spill(kBudget);
  for (int i = 0; i < 4; ++i) live.push_back(make(64 * kPage));
  (void)Pins().hold(live[0].buffer, false);
  live.push_back(make(64 * kPage));
  EXPECT_NE(live[0].buffer.get(), nullptr);
  EXPECT_EQ(live[1].buffer.get(), nullptr);
  EXPECT_EQ(pool.stats().spilled_bytes, 64 * kPage);
  expect_intact();
}

TEST_F(PagedPoolTest, SpillsNothingForARequestThatCannotFit) {
  pool.set_spill(4 * kBudget);
  live.push_back(make(64 * kPage));
  EXPECT_THROW((void)make(kBudget + 1), BudgetExceeded);
  EXPECT_EQ(pool.stats().spilled_bytes, 0);
}

TEST_F(PagedPoolTest, SaysWhenTheSpillAreaIsFull) {
  pool.set_spill(kBudget / 2);
  fill_up([] { return 32 * kPage; });
  EXPECT_EQ(live.size(), 12);
  EXPECT_THAT([&] { (void)make(32 * kPage); },
              ::testing::ThrowsMessage<BudgetExceeded>(::testing::HasSubstr("spill area")));
  expect_intact();
}

TEST_F(PagedPoolTest, KeepsEveryValueThroughRandomSpillsAndWrites) {
  pool.set_spill(4 * kBudget);
  for (int round = 0; round < 1500; ++round) {
    if (live.size() == 36) live.erase(live.begin() + static_cast<int>(random() % live.size()));
    live.push_back(make(512 + (random() % (40 * kPage))));
    Filled& one = live[random() % live.size()];
    Pins pins;
    pins.add(live[random() % live.size()].buffer, false);
    pins.fetch();
    if (random() % 2 == 0) continue;
    one.seed = ++seeds;
    pool.upload(one.buffer, 0, one.values());
  }
  EXPECT_GT(pool.stats().spilled_bytes, kBudget);
  expect_intact();
}

}  // namespace
}  // namespace phalanx::memory
