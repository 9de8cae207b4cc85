#include "memory/compaction.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include <phalanx/errors.hpp>

namespace phalanx::memory {
namespace {

class Mover {
 public:
  Mover(Arena& arena, backend::Backend& backend, SpillArea& spill)
      : arena_(arena), backend_(backend), spill_(spill) {}

  [[nodiscard]] Run place(const Block& block) const {
    return arena_.block_at(block.device.memory, block.device.bytes);
  }

  /// The addresses from `offset` up to the block are free. False if no pages are to be had for them.
  bool move(Block& block, std::size_t offset) {
    const Run from = place(block);
    const Run to{offset, offset + from.bytes()};
    return (to.end <= from.begin && copy(block, from, to)) || carry(block, from, to);
  }

 private:
  [[nodiscard]] bool occupy(Run place) {
    arena_.occupy(place);
    if (arena_.missing(place) <= arena_.spare()) return true;
    arena_.vacate(place);
    return false;
  }

  /// Makes an occupied place the block's, and calls `write` to put its values there.
  void settle(Block& block, Run place, const std::function<void(backend::Handle)>& write) {
    try {
      if (!arena_.fill(place, arena_.missing(place)))
        throw InvalidState("the driver took memory away while arrays were being moved");
      spill_.claim(arena_.address(place), place.bytes());
      write(arena_.address(place));
    } catch (...) {
      arena_.vacate(place);
      throw;
    }
    block.device = {arena_.address(place), place.bytes(), true};
    block.last_use = backend::HostLink::kNow;
  }

  bool copy(Block& block, Run from, Run to) {
    if (!occupy(to)) return false;
    settle(block, to,
           [&](backend::Handle memory) { backend_.copy({memory}, {block.device.memory}, block.bytes); });
    arena_.vacate(from);
    return true;
  }

  /// Through the host, since the new place needs the addresses or the pages of the old one.
  bool carry(Block& block, Run from, Run to) {
    std::vector<std::byte> values(block.bytes);
    backend_.download(values, block.device.memory, 0);
    arena_.vacate(from);
    if (!occupy(to)) {
      arena_.occupy(from);
      return false;
    }
    block.lifted = std::move(values);
    block.device = {};
    settle(block, to, [&](backend::Handle memory) { backend_.upload(memory, 0, block.lifted); });
    block.lifted = std::vector<std::byte>();
    return true;
  }

  Arena& arena_;
  backend::Backend& backend_;
  SpillArea& spill_;
};

}  // namespace

void compact(Arena& arena, backend::Backend& backend, SpillArea& spill, std::vector<Block*> blocks,
             std::size_t wanted) {
  Mover mover(arena, backend, spill);
  std::ranges::sort(blocks, {}, [&](const Block* block) { return mover.place(*block).begin; });
  std::size_t packed = 0;  // Where the last block ends.
  for (Block* block : blocks) {
    const Run place = mover.place(*block);
    const auto is_worth = [&](std::size_t offset) {
      return (place.begin - offset) * kNegligible >= place.bytes();
    };
    if (block->pins == 0 && !arena.is_large(place.bytes()) && is_worth(packed)) {
      // Without a spare page it can still close up within the pages that it has.
      if (!mover.move(*block, packed)) {
        const std::size_t near = std::min(arena.warm_from(place.begin - 1), place.begin);
        if (near + 1 < place.begin && is_worth(near)) mover.move(*block, near);
      }
      const bool left_a_page =
          mover.place(*block).begin / arena.page_bytes() != place.end / arena.page_bytes();
      if (left_a_page && arena.spare() >= wanted) return;
    }
    packed = mover.place(*block).end;
  }
}

}  // namespace phalanx::memory
