#include "memory/idle_blocks.hpp"

#include <new>

namespace phalanx::memory {

bool IdleBlocks::put(Extent block) noexcept {
  try {
    List one{block};
    by_size_.emplace(key(block), one.begin());
    oldest_first_.splice(oldest_first_.end(), one);
  } catch (const std::bad_alloc&) {
    return false;
  }
  bytes_ += block.bytes;
  return true;
}

std::optional<Extent> IdleBlocks::take(std::size_t bytes, bool exact) noexcept {
  const auto best = by_size_.lower_bound({bytes, 0});
  if (best == by_size_.end() || best->first.first > (exact ? bytes : with_slack(bytes))) return std::nullopt;
  return remove(best->second);
}

Extent IdleBlocks::remove(List::iterator block) noexcept {
  const Extent taken = *block;
  by_size_.erase(key(taken));
  oldest_first_.erase(block);
  bytes_ -= taken.bytes;
  return taken;
}

}  // namespace phalanx::memory
