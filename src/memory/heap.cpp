#include "memory/heap.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "core/rounding.hpp"

namespace phalanx::memory {
namespace {

constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();
/// Smaller blocks tend to outlive their neighbours, and would cut up the arena.
constexpr std::size_t kSmall = 128 << 10;
/// The cache may always hold this much. Past it, no more than was ever in use at once.
constexpr std::size_t kLeastCache = 64 << 20;
/// Without an arena, a reservation is held in pieces, which are traded for blocks.
constexpr std::size_t kReservedPiece = 16 << 20;

std::size_t surplus(std::size_t bytes, std::size_t limit) { return bytes - std::min(bytes, limit); }

}  // namespace

Heap::Heap(backend::Backend& backend, std::size_t budget)
    : traits_(backend.traits()), ledger_(backend, budget) {
  if (backend::Paging* paging = backend.paging()) arena_.emplace(ledger_, *paging);
}

// The budget counts what the driver really sets aside.
std::size_t Heap::own_size(std::size_t bytes) const {
  const std::size_t page = traits_.page_bytes;
  return page != 0 && bytes > page / 2 ? core::whole_units(bytes, page) : bytes;
}

std::size_t Heap::paged_size(std::size_t bytes) const {
  return arena_->is_large(bytes) ? arena_->whole_pages(bytes) : bytes;
}

std::size_t Heap::cost(std::size_t bytes) const { return arena_ ? paged_size(bytes) : own_size(bytes); }

// A GPU's driver puts small allocations into pages that the ledger cannot see, so they get only one.
bool Heap::prefers_pages(std::size_t bytes) const {
  if (!arena_) return false;
  if (bytes >= kSmall || reservation_ > 0) return true;
  return !traits_.host_memory && used_own_ + idle_.bytes() + bytes > arena_->page_bytes();
}

std::optional<Extent> Heap::take(std::size_t bytes, Placement placement) {
  device_is_full_ = false;
  // Slack would count against a budget for as long as the block lives.
  std::optional<Extent> block = idle_.take(own_size(bytes), ledger_.budget() != 0);
  const bool may_page = arena_ && placement == Placement::Anywhere;
  const bool paged = !block && may_page && prefers_pages(bytes);
  if (paged) block = take_paged(bytes);
  // The last of a budget may be less than a page.
  if (!block && !device_is_full_) block = take_own(own_size(bytes));
  if (!block && !paged && may_page) block = take_paged(bytes);
  if (!block) return std::nullopt;
  used_ += block->bytes;
  if (!block->paged) used_own_ += block->bytes;
  most_used_ = std::max(most_used_, used_);
  return block;
}

std::size_t Heap::excess(std::size_t bytes, std::size_t growth) const {
  const std::size_t needed = used_ + bytes;
  std::size_t limit =
      needed <= reservation_ ? reservation_ : needed + std::max({kLeastCache, most_used_, needed});
  if (ledger_.budget() != 0) limit = std::min(limit, ledger_.budget());
  return surplus(ledger_.reserved() + growth, limit);
}

std::optional<Extent> Heap::take_own(std::size_t bytes) {
  if (!ledger_.allows(bytes) && !ledger_.allows(bytes, releasable())) return std::nullopt;
  release(excess(bytes, bytes));
  backend::Handle memory = ledger_.acquire(bytes);
  device_is_full_ = memory == nullptr;
  if (device_is_full_ && releasable() > 0) {
    release(kAll);
    memory = ledger_.acquire(bytes);
  }
  try {
    top_up();
  } catch (...) {
    if (memory != nullptr) ledger_.release(memory, bytes);
    throw;
  }
  return memory != nullptr ? std::optional(Extent{memory, bytes}) : std::nullopt;
}

std::optional<Extent> Heap::take_paged(std::size_t bytes) {
  bytes = paged_size(bytes);
  // A budget that was lowered stops growth, even where a page has room.
  if (ledger_.budget() != 0 && used_ + bytes > ledger_.budget()) return std::nullopt;
  const std::optional<Run> warm = arena_->find_warm(bytes);
  const std::optional<Run> block = warm ? warm : arena_->find_any(bytes);
  if (!block) return std::nullopt;
  arena_->occupy(*block);
  try {
    if (warm || fill(*block)) return Extent{arena_->address(*block), bytes, true};
  } catch (...) {
    arena_->vacate(*block);
    throw;
  }
  arena_->vacate(*block);
  return std::nullopt;
}

bool Heap::fill(Run block) {
  const std::size_t missing = arena_->missing(block);
  if (!ledger_.allows(missing, releasable())) return false;
  const std::size_t traded = excess(block.bytes(), missing);
  const std::size_t moved = std::min({arena_->whole_pages(traded), arena_->spare(), missing});
  release_own(surplus(traded, moved));
  if (arena_->fill(block, moved)) return true;
  device_is_full_ = true;
  if (releasable() == 0) return false;
  release_own(kAll);
  return arena_->fill(block, arena_->spare());
}

std::vector<Extent> Heap::take_together(std::span<const std::size_t> sizes) {
  std::vector<Extent> blocks;
  blocks.reserve(sizes.size());
  const std::size_t total = std::reduce(sizes.begin(), sizes.end());
  const std::optional<Extent> whole = take(total);
  if (!whole) return blocks;
  shared_.emplace(whole->memory, Shared{whole->bytes, sizes.size()});
  used_ -= whole->bytes - total;
  used_own_ -= whole->bytes - total;
  for (auto* next = static_cast<std::byte*>(whole->memory); const std::size_t bytes : sizes)
    blocks.push_back({std::exchange(next, next + bytes), bytes, false, whole->memory});
  return blocks;
}

Extent Heap::allocation_of(const Extent& block) const {
  return block.shared != nullptr ? Extent{block.shared, shared_.at(block.shared).bytes} : block;
}

void Heap::give_back(Extent block) noexcept {
  used_ -= block.bytes;
  if (block.paged) {
    arena_->vacate(arena_->block_at(block.memory, block.bytes));
  } else {
    used_own_ -= block.bytes;
    if (const auto shared = shared_.find(block.shared); shared != shared_.end()) {
      if (--shared->second.blocks > 0) return;
      block = {shared->first, shared->second.bytes};
      shared_.erase(shared);
    }
    if (!idle_.put(block)) ledger_.release(block.memory, block.bytes);
  }
  keep_to_budget();
}

std::size_t Heap::releasable() const { return idle_.bytes() + (arena_ ? arena_->spare() : 0); }

void Heap::release_own(std::size_t bytes) noexcept {
  while (bytes > 0 && idle_.bytes() > 0) {
    const Extent block = idle_.take_oldest();
    ledger_.release(block.memory, block.bytes);
    bytes = surplus(bytes, block.bytes);
  }
}

void Heap::release(std::size_t bytes) noexcept {
  const std::size_t in_arena = surplus(bytes, idle_.bytes());
  release_own(bytes);
  if (arena_) arena_->release(in_arena);
}

void Heap::keep_to_budget() noexcept {
  if (!ledger_.allows(0)) release(ledger_.reserved() - ledger_.budget());
}

bool Heap::top_up() {
  while (ledger_.reserved() < reservation_) {
    const std::size_t gap = reservation_ - ledger_.reserved();
    if (arena_) {
      std::size_t bytes = arena_->whole_pages(gap);
      if (!ledger_.allows(bytes)) bytes -= arena_->page_bytes();
      return bytes == 0 || arena_->grow(bytes);
    }
    // A piece that the driver would round up is cut in two.
    std::size_t bytes = std::min(gap, kReservedPiece);
    if (own_size(bytes) != bytes)
      bytes = std::max(own_size(bytes) - traits_.page_bytes, traits_.page_bytes / 2);
    const backend::Handle memory = ledger_.acquire(bytes);
    if (memory == nullptr) return false;
    if (idle_.put({memory, bytes})) continue;
    ledger_.release(memory, bytes);
    return false;
  }
  return true;
}

bool Heap::reserve(std::size_t bytes) {
  device_is_full_ = false;
  const std::size_t budget = ledger_.budget();
  if (budget != 0 && bytes > surplus(budget, used_)) return false;
  const std::size_t held = ledger_.reserved();
  const std::size_t earlier = std::exchange(reservation_, bytes == 0 ? 0 : used_ + bytes);
  const auto undo = [&] {
    reservation_ = earlier;
    release(surplus(ledger_.reserved(), held));
  };
  try {
    device_is_full_ = !top_up();
  } catch (...) {
    undo();
    throw;
  }
  if (device_is_full_) {
    undo();
  } else if (bytes > 0) {
    // What the last page has beyond the request must not be traded away as excess.
    const std::size_t pages = arena_ ? reservation_ + arena_->page_bytes() : reservation_;
    reservation_ = std::max(reservation_, std::min(pages, ledger_.reserved()));
  }
  return !device_is_full_;
}

void Heap::set_budget(std::size_t bytes) {
  ledger_.set_budget(bytes);
  if (bytes != 0) reservation_ = std::min(reservation_, bytes / kGranule * kGranule);
  keep_to_budget();
}

void Heap::empty_cache() noexcept {
  reservation_ = 0;
  release(kAll);
  most_used_ = used_;
}

}  // namespace phalanx::memory
