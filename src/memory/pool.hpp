// Hands out one device's memory, and keeps what is freed for the next request.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>

#include <phalanx/device.hpp>
#include <phalanx/memory.hpp>

#include "memory/ledger.hpp"

namespace phalanx::memory {

class Pool;

struct ReturnToPool {
  Pool* pool = nullptr;
  std::size_t bytes = 0;

  void operator()(backend::Handle memory) const noexcept;
};

/// Owns one block. It may be dropped while work still uses it, since the next user's work comes later.
using Buffer = std::unique_ptr<void, ReturnToPool>;

/// Its device's lock guards it, and the dropping of its buffers.
class Pool {
 public:
  Pool(Device device, backend::Backend& backend, std::size_t budget);
  ~Pool() { empty_cache(); }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  /// Throws BudgetExceeded or OutOfMemory, and changes no live buffer.
  [[nodiscard]] Buffer allocate(std::size_t bytes);

  /// The budget, or without one, the device's size.
  [[nodiscard]] std::size_t capacity() const {
    return ledger_.budget() != 0 ? ledger_.budget() : total_bytes_;
  }
  [[nodiscard]] std::size_t used() const { return used_; }
  /// The part of the capacity that is not in use.
  [[nodiscard]] std::size_t headroom() const { return capacity() > used_ ? capacity() - used_ : 0; }

  void set_budget(std::size_t bytes);
  void empty_cache() noexcept;
  void reset_peak() { ledger_.reset_peak(); }
  [[nodiscard]] MemoryStats stats() const;

 private:
  friend struct ReturnToPool;

  struct Block {
    backend::Handle memory;
    std::size_t bytes;
  };
  using Blocks = std::list<Block>;
  /// Blocks of one size sort by address, so that each has its own key.
  using Key = std::pair<std::size_t, std::uintptr_t>;

  [[nodiscard]] static Key key(const Block& block) {
    return {block.bytes, reinterpret_cast<std::uintptr_t>(block.memory)};
  }
  [[nodiscard]] std::size_t rounded(std::size_t bytes) const;
  [[nodiscard]] std::size_t cached() const { return ledger_.reserved() - used_; }
  Block take(Blocks::iterator block) noexcept;
  Block grow(std::size_t bytes);
  void give_back(Block block) noexcept;
  void release_oldest() noexcept;

  Device device_;
  backend::Backend& backend_;
  Ledger ledger_;
  std::size_t page_bytes_;
  std::size_t total_bytes_;
  Blocks idle_;  ///< Oldest first.
  std::map<Key, Blocks::iterator> by_size_;
  std::size_t used_ = 0;
  std::size_t most_used_ = 0;
  std::uint64_t allocations_ = 0;
  std::uint64_t recoveries_ = 0;
};

}  // namespace phalanx::memory
