#include "memory/idle_blocks.hpp"

#include <new>

namespace phalanx::memory {

bool IdleBlocks::put(Extent block) noexcept {
  if (newest_.memory != nullptr && !index(newest_)) return false;
  newest_ = block;
  bytes_ += block.bytes;
  return true;
}

bool IdleBlocks::index(Extent block) noexcept {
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
  return true;
}

std::optional<Extent> IdleBlocks::take(std::size_t bytes, bool exact) noexcept {
  if (newest_.bytes == bytes) return take_newest();
  const std::size_t most = exact ? bytes : with_slack(bytes);
  const bool newest_fits = newest_.bytes > bytes && newest_.bytes <= most;
  const auto best = by_size_.lower_bound({bytes, 0});
  if (best != by_size_.end() && best->first.first <= (newest_fits ? newest_.bytes : most))
    return remove(best->second);
  return newest_fits ? std::optional(take_newest()) : std::nullopt;
}

Extent IdleBlocks::take_newest() noexcept {
  bytes_ -= newest_.bytes;
  return std::exchange(newest_, {});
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
