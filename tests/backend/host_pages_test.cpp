// The CPU's paging, as the system sees it.
#include "backend/cpu/host_pages.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "core/system.hpp"

namespace phalanx::backend::cpu {
namespace {

constexpr std::size_t kMiB = 1 << 20;

class HostPages : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!paging) GTEST_SKIP() << "this process may not reserve so many addresses";
    page = paging->page_bytes();
  }

  const std::unique_ptr<Paging> paging = host_paging();
  std::size_t page = 0;
};

TEST_F(HostPages, RefusesMoreThanIsFree) {
  EXPECT_GT(paging->length(), core::host_memory().total_bytes);
  EXPECT_FALSE(paging->map(0, paging->length()));
  ASSERT_TRUE(paging->map(paging->length() - page, page));
  paging->commit(paging->length() - page, page);
}

TEST_F(HostPages, NeighboursKeepTheirValues) {
  std::mt19937 random(1);
  const std::size_t unit = 16 * page;
  std::vector<int> marks(200);  // 0 where there is no memory.
  for (int round = 1; round < 2000; ++round) {
    const std::size_t first = random() % marks.size();
    const bool mapped = marks[first] != 0;
    const std::size_t most = std::min<std::size_t>(first + 1 + (random() % 100), marks.size());
    std::size_t end = first;
    while (end < most && (marks[end] != 0) == mapped) ++end;
    if (!mapped) {
      ASSERT_TRUE(paging->map(first * unit, (end - first) * unit));
    }
    for (std::size_t at = first; at < end; ++at) {
      int* word = reinterpret_cast<int*>(paging->start() + (at * unit));
      if (mapped) {
        ASSERT_EQ(*word, marks[at]) << round;
      }
      *word = marks[at] = mapped ? 0 : round;
    }
    if (mapped) paging->unmap(first * unit, (end - first) * unit);
  }
}

#ifdef __linux__

std::size_t resident_bytes(const Paging& paging, std::size_t offset, std::size_t bytes) {
  std::vector<unsigned char> flags(bytes / paging.page_bytes());
  EXPECT_EQ(mincore(paging.start() + offset, bytes, flags.data()), 0);
  return std::ranges::count_if(flags, [](unsigned flag) { return (flag & 1U) != 0; }) * paging.page_bytes();
}

/// The flags of each of the system's mappings that overlaps the range.
std::vector<std::string> mappings(const Paging& paging, std::size_t offset, std::size_t bytes) {
  const auto first = reinterpret_cast<std::uintptr_t>(paging.start() + offset);
  std::vector<std::string> flags;
  std::ifstream file("/proc/self/smaps");
  bool overlaps = false;
  for (std::string line; std::getline(file, line);) {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    char dash = 0;
    if (std::istringstream(line) >> std::hex >> begin >> dash >> end && dash == '-')
      overlaps = begin < first + bytes && end > first;
    if (overlaps && line.starts_with("VmFlags:")) flags.push_back(line);
  }
  return flags;
}

TEST_F(HostPages, CommitTakesMemoryAndUnmapGivesItBack) {
  ASSERT_TRUE(paging->map(page, 9 * kMiB));
  EXPECT_EQ(resident_bytes(*paging, 0, 32 * kMiB), 0U);
  paging->commit(page, 9 * kMiB);
  EXPECT_EQ(resident_bytes(*paging, 0, 32 * kMiB), 9 * kMiB);
  paging->unmap(3 * kMiB, 4 * kMiB);
  EXPECT_EQ(resident_bytes(*paging, 0, 32 * kMiB), 5 * kMiB);
  ASSERT_TRUE(paging->move(20 * kMiB, kMiB, 2 * kMiB));
  paging->commit(20 * kMiB, 2 * kMiB);
  EXPECT_EQ(resident_bytes(*paging, 0, 20 * kMiB), 3 * kMiB);
}

TEST_F(HostPages, OnlyWholeChunksAreHugePages) {
  if (!std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"))
    GTEST_SKIP() << "there are no huge pages";
  const auto is_huge = [&](std::size_t offset) {
    return mappings(*paging, offset, page).at(0).find(" hg") != std::string::npos;
  };
  ASSERT_TRUE(paging->map(kMiB, 6 * kMiB));
  EXPECT_TRUE(!is_huge(kMiB) && is_huge(2 * kMiB) && is_huge(4 * kMiB) && !is_huge(6 * kMiB));
  paging->unmap(3 * kMiB, page);
  EXPECT_TRUE(!is_huge(2 * kMiB) && is_huge(4 * kMiB));
}

TEST_F(HostPages, HolesTakeNoMappings) {
  for (std::size_t at = 0; at < 16 * kMiB; at += 2 * page) ASSERT_TRUE(paging->map(at, page));
  for (std::size_t at = 0; at < 16 * kMiB; at += 4 * page) paging->unmap(at, page);
  EXPECT_LE(mappings(*paging, 0, 16 * kMiB).size(), 8U);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_F(HostPages, UnmapGivesMemoryBackAtTheLimitOfMappings) {
  std::size_t limit = 0;
  if (!(std::ifstream("/proc/sys/vm/max_map_count") >> limit) || limit > 100'000)
    GTEST_SKIP() << "the limit is too far";
  ASSERT_TRUE(paging->map(0, 12 * kMiB));
  paging->commit(0, 12 * kMiB);
  auto* filler =
      static_cast<std::byte*>(mmap(nullptr, 2 * limit * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_NE(filler, MAP_FAILED);
  std::size_t splits = 0;
  while (splits < limit && mprotect(filler + (2 * splits * page), page, PROT_READ) == 0) ++splits;
  paging->unmap(3 * kMiB, 6 * kMiB);
  munmap(filler, 2 * limit * page);
  EXPECT_LT(splits, limit);
  EXPECT_EQ(resident_bytes(*paging, 0, 12 * kMiB), 6 * kMiB);
  ASSERT_TRUE(paging->map(3 * kMiB, 6 * kMiB));
  paging->commit(3 * kMiB, 6 * kMiB);
}
#endif

TEST_F(HostPages, ThereIsNoneUnderALimitOnAddresses) {
  const rlimit limited{rlim_t{1} << 62U, RLIM_INFINITY};
  const rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &limited), 0);
  EXPECT_EQ(host_paging(), nullptr);
  ASSERT_EQ(setrlimit(RLIMIT_AS, &unlimited), 0);
}

#endif

}  // namespace
}  // namespace phalanx::backend::cpu
