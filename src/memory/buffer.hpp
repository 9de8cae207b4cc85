// A block of device memory, as its owner and as the pool see it.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <utility>
#include <vector>

#include <phalanx/dtype.hpp>
#include <phalanx/shape.hpp>

#include "backend/host_link.hpp"
#include "core/small_vector.hpp"
#include "memory/idle_blocks.hpp"

namespace phalanx::memory {

class Pool;

/// It is loose if it is on the device and not pinned. Then the pool may move it, or spill it.
struct Block {
  explicit Block(Pool* pool) : pool(pool) {}

  Pool* pool;
  std::list<Block>::iterator entry;
  std::size_t bytes = 0;  ///< As requested, in whole granules.
  int pins = 1;
  Extent device;                  ///< Null while it is away.
  Extent host;                    ///< The same values in the spill area, or null.
  std::vector<std::byte> lifted;  ///< Its values, if the driver failed in the middle of a move.
  backend::HostLink::Mark last_use = backend::HostLink::kNow;
  backend::HostLink::Mark host_filled = backend::HostLink::kNow;
  const Shape* shape = nullptr;  ///< Of its array, if it has one.
  DType dtype = DType::UInt8;

  [[nodiscard]] bool is_away() const { return device.memory == nullptr; }
};

/// Blocks are not moved to win back a waste that is so many times smaller than they are.
inline constexpr std::size_t kNegligible = 64;

/// Owns one block, or stands for memory that something else owns. It may be dropped while work still uses it,
/// since the next user's work comes later. Its device's lock guards it, and its dropping.
class Buffer {
 public:
  Buffer() = default;
  /// Memory that stays where it is. `loan` is dropped with the buffer.
  explicit Buffer(backend::Handle memory, std::shared_ptr<void> loan = {})
      : borrowed_(memory), loan_(std::move(loan)) {}

  /// It holds only while the block is pinned.
  [[nodiscard]] backend::Handle get() const { return block_ ? block_->device.memory : borrowed_; }

  /// Ends the pin with which a block starts, once the work that fills it has started. `shape` outlives it.
  void become_array(DType dtype, const Shape& shape) noexcept;

 private:
  friend class Pool;
  friend class Pins;

  struct Drop {
    void operator()(Block* block) const noexcept;
  };

  std::unique_ptr<Block, Drop> block_;
  backend::Handle borrowed_ = nullptr;
  std::shared_ptr<void> loan_;
};

/// Keeps blocks on the device, and in their places, while it lives. Their buffers outlive it. Its device's
/// lock guards it, and its dropping.
class Pins {
 public:
  Pins() = default;
  ~Pins() { clear(); }
  Pins(const Pins&) = delete;
  Pins& operator=(const Pins&) = delete;

  /// Pins the block, and leaves it to `fetch` to bring it back if it is away. So no operand is spilled to
  /// make room for another.
  void add(const Buffer& buffer, bool written);
  /// Throws BudgetExceeded or OutOfMemory.
  void fetch();
  /// Both of the above.
  [[nodiscard]] backend::Handle hold(const Buffer& buffer, bool written);

  /// Call once the work that uses the blocks has started.
  void clear() noexcept;

 private:
  struct Entry {
    Block* block;
    bool written;
  };

  core::SmallVector<Entry, 8> entries_;
  std::size_t fetched_ = 0;
};

}  // namespace phalanx::memory
