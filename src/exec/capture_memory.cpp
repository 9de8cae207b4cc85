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
  bool outgrows = false;
  for (const std::weak_ptr<Slab>& entry : from.slabs) {
    const std::shared_ptr<Slab> slab = entry.lock();
    const auto earlier = taken_.find(slab);
    if (earlier != taken_.end() && (untouched || !earlier->second.expired())) continue;
    if (slab->bytes < bytes) {
      outgrows |= slab->bytes > bytes / 2;
    } else if (slab->bytes / kMostWaste <= bytes && (!best || slab->bytes < best->bytes)) {
      best = slab;
    }
  }
  if (!best) {
    // Temporaries that grow step by step would each take a block of their own.
    if (outgrows && 4 * bytes <= from.context.pool.headroom())
      bytes = memory::Pool::rounded(bytes + (bytes / 2));
    best = std::make_shared<Slab>(Slab{from.context.pool.allocate(bytes), bytes});
    from.slabs.push_back(best);
  }
  const std::shared_ptr<void> loan = std::make_shared<char>();
  taken_[best] = loan;
  return memory::Buffer(best->buffer.get(), loan);
}

}  // namespace phalanx::exec
