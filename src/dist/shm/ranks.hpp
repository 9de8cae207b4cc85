// Sets of a group's ranks that can lie in shared memory.
#pragma once

#include <bitset>
#include <vector>

namespace phalanx::dist::shm {

inline constexpr int kMaxRanks = 1024;

using Ranks = std::bitset<kMaxRanks>;

[[nodiscard]] inline std::vector<int> list_of(const Ranks& ranks) {
  std::vector<int> list;
  for (int rank = 0; list.size() < ranks.count(); ++rank) {
    if (ranks[rank]) list.push_back(rank);
  }
  return list;
}

}  // namespace phalanx::dist::shm
