#include "memory/idle_blocks.hpp"

#include <new>

namespace phalanx::memory {

bool IdleBlocks::put(Extent block) noexcept {
  try {
    if (spare_entry_.empty()) spare_entry_.emplace_back();
    spare_entry_.front() = block;
    if (spare_index_) {
      spare_index_.key() = key(block);
      spare_index_.mapped() = spare_entry_.begin();
      by_size_.insert(std::move(spare_index_));
    } else {
      by_size_.emplace(key(block), spare_entry_.begin());
    }
    oldest_first_.splice(oldest_first_.end(), spare_entry_);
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
  spare_index_ = by_size_.extract(key(taken));
  spare_entry_.clear();
  spare_entry_.splice(spare_entry_.end(), oldest_first_, block);
  bytes_ -= taken.bytes;
  return taken;
}

}  // namespace phalanx::memory
