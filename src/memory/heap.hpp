// Finds the memory for blocks, and keeps what is freed for the next request.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "memory/arena.hpp"
#include "memory/idle_blocks.hpp"
#include "memory/ledger.hpp"

namespace phalanx::memory {

enum class Placement : std::uint8_t {
  Anywhere,
  Alone,  ///< In an allocation of its own, which is what a driver can share with other processes.
};

/// Blocks are cut from an arena if the device has virtual memory. Otherwise each is an allocation of its own,
/// as are some small ones anyway. Its device's lock guards it.
class Heap {
 public:
  /// Every size that is passed here is a multiple of this.
  static constexpr std::size_t kGranule = 512;

  Heap(backend::Backend& backend, std::size_t budget);
  ~Heap() { empty_cache(); }
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  /// What a request will add to `used`, but for the slack of a cached block.
  [[nodiscard]] std::size_t cost(std::size_t bytes) const;

  /// Nothing if it is refused even without the cache.
  [[nodiscard]] std::optional<Extent> take(std::size_t bytes, Placement placement = Placement::Anywhere);
  /// Whether the driver refused memory during the last request, even if it was met from the cache after all.
  [[nodiscard]] bool device_is_full() const { return device_is_full_; }
  /// Blocks that lie side by side in one allocation, which is kept until all are given back. Empty if it is
  /// refused. It needs plain addresses, and no arena.
  [[nodiscard]] std::vector<Extent> take_together(std::span<const std::size_t> sizes);
  [[nodiscard]] Extent allocation_of(const Extent& block) const;
  /// Work may still use it, since the next user's work comes later.
  void give_back(Extent block) noexcept;
  /// For a block whose place in the arena is vacated already.
  void forget(std::size_t bytes) noexcept { used_ -= bytes; }

  /// Holds at least `bytes` more than are used, from now on. False as for `take`, with nothing changed.
  [[nodiscard]] bool reserve(std::size_t bytes);
  [[nodiscard]] bool has_reservation() const { return reservation_ > 0; }
  void set_budget(std::size_t bytes);
  /// Releases cached memory while the budget is exceeded.
  void keep_to_budget() noexcept;
  void empty_cache() noexcept;
  void reset_peak() { ledger_.reset_peak(); }

  [[nodiscard]] std::size_t used() const { return used_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }
  /// What an empty cache would give back.
  [[nodiscard]] std::size_t releasable() const;
  /// Null without virtual memory.
  [[nodiscard]] Arena* arena() { return arena_ ? &*arena_ : nullptr; }

 private:
  [[nodiscard]] std::size_t own_size(std::size_t bytes) const;
  [[nodiscard]] std::size_t paged_size(std::size_t bytes) const;
  [[nodiscard]] bool prefers_pages(std::size_t bytes) const;
  [[nodiscard]] std::optional<Extent> take_own(std::size_t bytes);
  [[nodiscard]] std::optional<Extent> take_paged(std::size_t bytes);
  [[nodiscard]] bool fill(Run block);

  /// How much of the cache should go, so that `growth` can be taken from the driver for a block of `bytes`.
  [[nodiscard]] std::size_t excess(std::size_t bytes, std::size_t growth) const;
  void release_own(std::size_t bytes) noexcept;
  void release(std::size_t bytes) noexcept;
  /// Grows the cache up to the reservation. False if the device is full.
  bool top_up();

  backend::Traits traits_;
  Ledger ledger_;
  std::optional<Arena> arena_;
  IdleBlocks idle_;
  struct Shared {
    std::size_t bytes;
    std::size_t blocks;
  };
  std::map<void*, Shared> shared_;
  std::size_t used_ = 0;
  std::size_t used_own_ = 0;  ///< The part that is not in the arena.
  std::size_t most_used_ = 0;
  std::size_t reservation_ = 0;
  bool device_is_full_ = false;
};

}  // namespace phalanx::memory
