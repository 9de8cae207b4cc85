#include "exec/capture_memory.hpp"

#include <algorithm>

namespace phalanx::exec {
namespace {

/// A request leaves a block that is so many times larger to a later one.
constexpr std::size_t kMostWaste = 16;

}  // namespace

memory::Buffer Loans::take(detail::CaptureMemory& from, std::size_t bytes, bool untouched) {
  bytes = memory::Pool::rounded(bytes);
  std::erase_if(from.slabs, [](const std::weak_ptr<Slab>& slab) { return slab.expired(); });
  std::shared_ptr<Slab> best;
  for (const std::weak_ptr<Slab>& entry : from.slabs) {
    const std::shared_ptr<Slab> slab = entry.lock();
    if (slab->bytes < bytes || slab->bytes / kMostWaste > bytes || (best && slab->bytes >= best->bytes))
      continue;
    const auto earlier = taken_.find(slab);
    if (earlier == taken_.end() || (!untouched && earlier->second.expired())) best = slab;
  }
  if (!best) {
    best = std::make_shared<Slab>(Slab{from.context.pool.allocate(bytes), bytes});
    from.slabs.push_back(best);
  }
  const std::shared_ptr<void> loan = std::make_shared<char>();
  taken_[best] = loan;
  return memory::Buffer(best->buffer.get(), loan);
}

}  // namespace phalanx::exec
