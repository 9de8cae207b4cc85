#include "memory/repacking.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace phalanx::memory {
namespace {

/// In one new allocation, and so on the host at once.
constexpr std::size_t kMostBytes = 128 << 20;

/// All the blocks of one allocation, or of several.
struct Group {
  std::vector<Block*> blocks;
  std::size_t held = 0;
  std::size_t needed = 0;

  [[nodiscard]] std::size_t gain(const Heap& heap) const { return held - std::min(held, heap.cost(needed)); }
};

std::vector<Group> plan_batches(const Heap& heap, const std::vector<Block*>& blocks) {
  std::map<void*, Group> allocations;
  for (Block* block : blocks) {
    const Extent whole = heap.allocation_of(block->device);
    Group& group = allocations[whole.memory];
    group.blocks.push_back(block);
    group.held = whole.bytes;
    group.needed += block->bytes;
  }
  std::vector<Group> batches;
  for (const auto& [start, group] : allocations) {
    const bool is_loose =
        std::ranges::all_of(group.blocks, [](const Block* block) { return block->pins == 0; });
    if (!is_loose || group.needed > kMostBytes || (group.held - group.needed) * kNegligible <= group.held)
      continue;
    if (batches.empty() || batches.back().needed + group.needed > kMostBytes) batches.emplace_back();
    Group& batch = batches.back();
    batch.blocks.insert(batch.blocks.end(), group.blocks.begin(), group.blocks.end());
    batch.held += group.held;
    batch.needed += group.needed;
  }
  std::erase_if(batches, [&](const Group& batch) { return batch.gain(heap) == 0; });
  return batches;
}

void move_together(Heap& heap, backend::Backend& backend, SpillArea& spill, const Group& batch) {
  std::vector<std::size_t> sizes;
  for (Block* block : batch.blocks) {
    std::vector<std::byte> values(block->bytes);
    backend.download(values, block->device.memory, 0);
    block->lifted = std::move(values);
    heap.give_back(std::exchange(block->device, {}));
    sizes.push_back(block->bytes);
  }
  const std::vector<Extent> places = heap.take_together(sizes);
  std::size_t done = 0;
  try {
    for (; done < places.size(); ++done) {
      Block& block = *batch.blocks[done];
      spill.claim(places[done].memory, places[done].bytes);
      backend.upload(places[done].memory, 0, block.lifted);
      block.lifted = std::vector<std::byte>();
      block.device = places[done];
      block.last_use = backend::HostLink::kNow;
    }
  } catch (...) {
    for (; done < places.size(); ++done) heap.give_back(places[done]);
    throw;
  }
}

}  // namespace

void repack(Heap& heap, backend::Backend& backend, SpillArea& spill, const std::vector<Block*>& blocks,
            std::size_t wanted) {
  const std::vector<Group> batches = plan_batches(heap, blocks);
  std::size_t count = 0;
  for (std::size_t won = 0; won < wanted; won += batches[count++].gain(heap)) {
    if (count == batches.size()) return;
  }
  for (std::size_t i = 0; i < count; ++i) move_together(heap, backend, spill, batches[i]);
}

}  // namespace phalanx::memory
