// The host memory to which one device's blocks are spilled, and their copies to and fro.
#pragma once

#include <cstddef>
#include <span>
#include <unordered_set>

#include "backend/host_link.hpp"
#include "memory/buffer.hpp"
#include "memory/idle_blocks.hpp"

namespace phalanx::memory {

/// A block that comes back keeps its copy here until it is written to, or the room is needed. So one that is
/// only read leaves for nothing the next time. Its device's lock guards it.
class SpillArea {
 public:
  SpillArea() = default;
  ~SpillArea() { empty_cache(); }
  SpillArea(const SpillArea&) = delete;
  SpillArea& operator=(const SpillArea&) = delete;

  void set_limit(backend::HostLink& link, std::size_t bytes);
  [[nodiscard]] std::size_t limit() const { return limit_; }
  /// In blocks that are not on the device.
  [[nodiscard]] std::size_t spilled() const { return spilled_; }
  [[nodiscard]] std::size_t room() const { return limit_ > spilled_ ? limit_ - spilled_ : 0; }

  /// Finds the host memory for `evict`. False if there is no room.
  [[nodiscard]] bool prepare(Block& block);
  /// Whether a block that is on the device needs no copy to leave.
  [[nodiscard]] bool has_values(Block& block) const { return twins_.contains(&block); }
  /// Starts the copy, after which the block's device memory may be given back.
  void evict(Block& block);
  /// Starts the copy to `memory`.
  void restore(Block& block, backend::Handle memory);
  /// Waits for the values of a block that is away.
  [[nodiscard]] std::span<const std::byte> values(const Block& block);
  /// Gives up the block's copy, if it has one.
  void discard(Block& block) noexcept;
  /// Frees all that no spilled block needs.
  void empty_cache() noexcept { (void)make_room(limit_); }

  /// As those of the link. They cost nothing if nothing was ever spilled.
  [[nodiscard]] backend::HostLink::Mark mark() noexcept;
  void claim(backend::Handle memory, std::size_t bytes);

 private:
  [[nodiscard]] Extent take(std::size_t bytes);
  /// Frees idle memory and needless copies until `bytes` more fit, and says whether they do.
  [[nodiscard]] bool make_room(std::size_t bytes) noexcept;
  void free(Extent memory) noexcept;

  backend::HostLink* link_ = nullptr;
  std::size_t limit_ = 0;
  std::size_t held_ = 0;  ///< From the link.
  std::size_t spilled_ = 0;
  IdleBlocks idle_;
  std::unordered_set<Block*> twins_;  ///< On the device as well as here.
};

}  // namespace phalanx::memory
