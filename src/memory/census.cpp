#include "memory/census.hpp"

#include <algorithm>
#include <functional>

#include "core/shapes.hpp"

namespace phalanx::memory {

void Census::count(const std::list<Block>& blocks) {
  for (const Block& block : blocks) {
    if (block.shape == nullptr || block.is_away()) continue;
    arrays_.push_back(&block);
    bytes_ += block.device.bytes;
  }
}

std::vector<LiveArray> Census::largest() const {
  constexpr std::size_t kMostListed = 5;
  std::vector<const Block*> first(std::min(arrays_.size(), kMostListed));
  std::ranges::partial_sort_copy(arrays_, first, std::greater(), &Block::bytes, &Block::bytes);
  std::vector<LiveArray> listed;
  for (const Block* block : first) {
    const auto elements = static_cast<std::size_t>(core::element_count(*block->shape));
    listed.push_back({*block->shape, block->dtype, elements * itemsize(block->dtype)});
  }
  return listed;
}

}  // namespace phalanx::memory
