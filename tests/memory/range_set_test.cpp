#include "memory/range_set.hpp"

#include <algorithm>
#include <random>

#include <gtest/gtest.h>

namespace phalanx::memory {
namespace {

TEST(RangeSetTest, AgreesWithASetOfFlags) {
  constexpr std::size_t kSize = 64;
  std::minstd_rand random(2);
  std::vector<bool> flags(kSize);
  RangeSet set;
  for (int round = 0; round < 3000; ++round) {
    const std::size_t begin = random() % kSize;
    const memory::Run run{begin, std::min(kSize, begin + (random() % 12))};
    const bool adds = random() % 2 == 0;
    set.remove(run);
    if (adds) set.add(run);
    for (std::size_t i = run.begin; i < run.end; ++i) flags[i] = adds;

    std::vector<memory::Run> runs;
    for (std::size_t i = 0; i < kSize; ++i) {
      if (!flags[i]) continue;
      if (runs.empty() || runs.back().end != i) runs.push_back({i, i});
      ++runs.back().end;
    }
    ASSERT_EQ(set.within({0, kSize}), runs);
    ASSERT_EQ(set.run_at(begin).has_value(), flags[begin]);

    std::erase_if(runs, [](memory::Run one) { return one.bytes() < 3; });
    std::ranges::stable_sort(runs, {}, &memory::Run::bytes);
    std::vector<memory::Run> found;
    set.search(3, [&](memory::Run one) { return found.push_back(one), false; });
    ASSERT_EQ(found, runs);
  }
}

}  // namespace
}  // namespace phalanx::memory
