// Cuts blocks from a device's range of virtual addresses, and puts pages behind them.
#pragma once

#include <cstddef>
#include <optional>

#include "backend/paging.hpp"
#include "core/rounding.hpp"
#include "memory/ledger.hpp"
#include "memory/range_set.hpp"

namespace phalanx::memory {

/// Free addresses are warm if they have memory, and else cold. A page that is all warm is spare: it can serve
/// at any other address, so no hole between blocks wastes more than the two pages at its ends.
class Arena {
 public:
  Arena(Ledger& ledger, backend::Paging& paging);

  [[nodiscard]] std::size_t page_bytes() const { return page_; }
  /// A large block has whole pages of its own, which wastes a thirty-second at most.
  [[nodiscard]] bool is_large(std::size_t bytes) const { return bytes >= 32 * page_; }
  [[nodiscard]] std::size_t whole_pages(std::size_t bytes) const { return core::whole_units(bytes, page_); }

  [[nodiscard]] backend::Handle address(Run block) const { return paging_.start() + block.begin; }
  [[nodiscard]] Run block_at(backend::Handle address, std::size_t bytes) const;

  /// The tightest warm place for a block, and the free place that lacks the fewest pages.
  [[nodiscard]] std::optional<Run> find_warm(std::size_t bytes) const;
  [[nodiscard]] std::optional<Run> find_any(std::size_t bytes) const;
  /// Where the warm run that has `offset` begins.
  [[nodiscard]] std::size_t warm_from(std::size_t offset) const;

  /// Takes free addresses. Before the block is used, `fill` must leave nothing `missing`.
  void occupy(Run block) { warm_.remove(block); }
  void vacate(Run block) noexcept;

  /// The bytes of the cold pages that an occupied block touches.
  [[nodiscard]] std::size_t missing(Run block) const;
  /// Gives those pages memory: spare pages up to `moved` bytes, and else new ones. False if that is refused.
  [[nodiscard]] bool fill(Run block, std::size_t moved);

  [[nodiscard]] std::size_t spare() const;
  /// Gives spare pages back to the driver, until they make `bytes` or none is left.
  void release(std::size_t bytes) noexcept;
  /// Adds spare pages, which the system really sets aside. False if that is refused.
  [[nodiscard]] bool grow(std::size_t bytes);

 private:
  [[nodiscard]] Run pages_around(Run run) const { return {run.begin / page_ * page_, whole_pages(run.end)}; }
  [[nodiscard]] Run pages_inside(Run run) const;
  [[nodiscard]] Run block_from(std::size_t offset, std::size_t bytes) const;
  [[nodiscard]] bool is_free(Run run) const;
  /// Makes at most `bytes` of spare pages cold, for the caller to unmap or move. Empty if there are none.
  [[nodiscard]] Run take_spare(std::size_t bytes);

  Ledger& ledger_;
  backend::Paging& paging_;
  std::size_t page_;
  RangeSet warm_;
  RangeSet cold_;
};

}  // namespace phalanx::memory
