#include "memory/spill.hpp"

#include <algorithm>
#include <utility>

#include <phalanx/errors.hpp>

namespace phalanx::memory {

using backend::HostLink;

void SpillArea::set_limit(HostLink& link, std::size_t bytes) {
  link_ = &link;
  limit_ = bytes;
  (void)make_room(0);
}

void SpillArea::free(Extent memory) noexcept {
  link_->free_host(static_cast<std::byte*>(memory.memory));
  held_ -= memory.bytes;
}

bool SpillArea::make_room(std::size_t bytes) noexcept {
  while (held_ > limit_ - bytes) {
    if (idle_.bytes() > 0) {
      free(idle_.take_oldest());
    } else if (!twins_.empty()) {
      discard(**twins_.begin());
    } else {
      return false;
    }
  }
  return true;
}

// Pinning host memory takes far longer than copying to it, so what is there is used again if it can be.
Extent SpillArea::take(std::size_t bytes) {
  if (bytes > room()) return {};
  if (const std::optional<Extent> idle = idle_.take(bytes)) return *idle;
  if (held_ > limit_ - bytes) {
    const auto twin = std::ranges::find(twins_, bytes, &Block::bytes);
    if (twin != twins_.end()) discard(**twin);
    if (const std::optional<Extent> idle = idle_.take(bytes)) return *idle;
  }
  if (!make_room(bytes)) return {};
  std::byte* memory = link_->allocate_host(bytes);
  if (memory == nullptr && held_ > spilled_) {
    empty_cache();
    memory = link_->allocate_host(bytes);
  }
  if (memory == nullptr) return {};
  held_ += bytes;
  return {memory, bytes};
}

bool SpillArea::prepare(Block& block) {
  if (block.host.memory == nullptr) block.host = take(block.bytes);
  return block.host.memory != nullptr;
}

void SpillArea::evict(Block& block) {
  const bool is_there = has_values(block);
  try {
    const HostLink::Mark filled = link_->evict(static_cast<std::byte*>(block.host.memory),
                                               block.device.memory, block.bytes, block.last_use, is_there);
    if (!is_there) block.host_filled = filled;
  } catch (...) {
    discard(block);
    throw;
  }
  twins_.erase(&block);
  spilled_ += block.bytes;
}

void SpillArea::restore(Block& block, backend::Handle memory) {
  link_->restore(memory, static_cast<const std::byte*>(block.host.memory), block.bytes, block.host_filled);
  twins_.insert(&block);
  spilled_ -= block.bytes;
  if (held_ > limit_) discard(block);
}

std::span<const std::byte> SpillArea::values(const Block& block) {
  link_->await(block.host_filled);
  return {static_cast<const std::byte*>(block.host.memory), block.bytes};
}

void SpillArea::discard(Block& block) noexcept {
  if (block.host.memory == nullptr) return;
  if (twins_.erase(&block) == 0 && block.is_away()) spilled_ -= block.bytes;
  const Extent memory = std::exchange(block.host, {});
  if (held_ > limit_ || !idle_.put(memory)) free(memory);
}

HostLink::Mark SpillArea::mark() noexcept {
  try {
    return limit_ > 0 ? link_->mark() : HostLink::kNow;
  } catch (const std::exception&) {
    return HostLink::kNow;  // The device is lost, which its next use reports.
  }
}

void SpillArea::claim(backend::Handle memory, std::size_t bytes) {
  if (link_ != nullptr) link_->claim(memory, bytes);
}

}  // namespace phalanx::memory
