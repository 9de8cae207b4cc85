#include "memory/buffer.hpp"

#include "memory/pool.hpp"

namespace phalanx::memory {

void Buffer::Drop::operator()(Block* block) const noexcept { block->pool->drop(*block); }

void Buffer::become_array(DType dtype, const Shape& shape) noexcept {
  if (!block_) return;
  block_->dtype = dtype;
  block_->shape = &shape;
  block_->pool->unpin(*block_, block_->pool->spill_.mark());
}

void Pins::add(const Buffer& buffer, bool written) {
  Block* block = buffer.block_.get();
  if (block == nullptr) return;
  entries_.push_back({block, written});
  block->pool->pin(*block);
}

void Pins::fetch() {
  for (; fetched_ < entries_.size(); ++fetched_) {
    const auto [block, written] = entries_[fetched_];
    block->pool->fetch(*block, written);
  }
}

backend::Handle Pins::hold(const Buffer& buffer, bool written) {
  add(buffer, written);
  fetch();
  return buffer.get();
}

void Pins::clear() noexcept {
  if (entries_.empty()) return;
  Pool& pool = *entries_[0].block->pool;
  const backend::HostLink::Mark now = pool.spill_.mark();
  for (const Entry& entry : entries_) pool.unpin(*entry.block, now);
  entries_.clear();
  fetched_ = 0;
}

}  // namespace phalanx::memory
