#include "memory/pool.hpp"

#include <algorithm>
#include <new>

#include <phalanx/errors.hpp>

namespace phalanx::memory {
namespace {

constexpr std::size_t kGranule = 512;
/// The cache may always hold this much. Past it, no more than was ever in use at once.
constexpr std::size_t kLeastCache = 64 << 20;

}  // namespace

void ReturnToPool::operator()(backend::Handle memory) const noexcept {
  if (pool != nullptr) pool->give_back({memory, bytes});  // Other code's memory has none.
}

Pool::Pool(Device device, backend::Backend& backend, std::size_t budget)
    : device_(device),
      backend_(backend),
      ledger_(backend, budget),
      page_bytes_(backend.traits().page_bytes),
      total_bytes_(backend.memory_info().total_bytes) {}

// The budget counts what the driver really sets aside.
std::size_t Pool::rounded(std::size_t bytes) const {
  const std::size_t unit = page_bytes_ != 0 && bytes > page_bytes_ / 2 ? page_bytes_ : kGranule;
  return (std::max<std::size_t>(bytes, 1) + unit - 1) / unit * unit;
}

Buffer Pool::allocate(std::size_t bytes) {
  bytes = rounded(bytes);
  const auto best = by_size_.lower_bound({bytes, 0});
  const bool reuse = best != by_size_.end() && best->first.first <= bytes + (bytes / 8);
  const Block block = reuse ? take(best->second) : grow(bytes);
  used_ += block.bytes;
  most_used_ = std::max(most_used_, used_);
  ++allocations_;
  return Buffer(block.memory, {this, block.bytes});
}

Pool::Block Pool::take(Blocks::iterator block) noexcept {
  const Block taken = *block;
  by_size_.erase(key(taken));
  idle_.erase(block);
  return taken;
}

Pool::Block Pool::grow(std::size_t bytes) {
  if (!ledger_.allows(bytes, cached())) throw BudgetExceeded(device_, bytes, ledger_.budget(), used_);
  while (!ledger_.allows(bytes)) release_oldest();
  backend::Handle memory = ledger_.acquire(bytes);
  if (memory == nullptr && !idle_.empty()) {
    empty_cache();
    memory = ledger_.acquire(bytes);
    if (memory != nullptr) ++recoveries_;
  }
  if (memory == nullptr) throw OutOfMemory(device_, bytes, backend_.memory_info().free_bytes);
  return {memory, bytes};
}

void Pool::give_back(Block block) noexcept {
  used_ -= block.bytes;
  try {
    Blocks one{block};
    by_size_.emplace(key(block), one.begin());
    idle_.splice(idle_.end(), one);
  } catch (const std::bad_alloc&) {
    ledger_.release(block.memory, block.bytes);
  }
  while (!idle_.empty() && (!ledger_.allows(0) || cached() > std::max(kLeastCache, most_used_)))
    release_oldest();
}

void Pool::release_oldest() noexcept {
  const Block block = take(idle_.begin());
  ledger_.release(block.memory, block.bytes);
}

void Pool::set_budget(std::size_t bytes) {
  ledger_.set_budget(bytes);
  while (!idle_.empty() && !ledger_.allows(0)) release_oldest();
}

void Pool::empty_cache() noexcept {
  while (!idle_.empty()) release_oldest();
  most_used_ = used_;
}

MemoryStats Pool::stats() const {
  const core::MemoryInfo info = backend_.memory_info();
  return {.used_bytes = used_,
          .reserved_bytes = ledger_.reserved(),
          .peak_bytes = ledger_.peak(),
          .budget_bytes = ledger_.budget(),
          .device_free_bytes = info.free_bytes,
          .device_total_bytes = info.total_bytes,
          .allocations = allocations_,
          .oom_recoveries = recoveries_};
}

}  // namespace phalanx::memory
