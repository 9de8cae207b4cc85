#include "backend/cpu/workers.hpp"

#include <algorithm>

#include "core/shapes.hpp"
#include "core/system.hpp"

namespace phalanx::backend::cpu {

int Workers::wanted(std::int64_t tasks, std::int64_t grain) const {
  return static_cast<int>(std::min<std::int64_t>(count_, core::ceil_div(tasks, grain)));
}

void Workers::share(std::int64_t tasks, std::int64_t grain, const Job& job) {
  const int threads = wanted(tasks, grain);
  if (threads <= 1) return job(0, 0, tasks);
  if (pool_ == nullptr || generation_ != core::fork_generation()) {
    // A pool from before a fork has lost its threads, and cannot even be destroyed.
    (void)pool_.release();
    pool_ = std::make_unique<ThreadPool>(count_);
    generation_ = core::fork_generation();
  }
  // A thread starts with the same share each time, whose memory may still be in its cache.
  const auto start = [&](int thread) {
    return (tasks / threads * thread) + std::min<std::int64_t>(thread, tasks % threads);
  };
  for (int thread = 0; thread < threads; ++thread)
    shares_[static_cast<std::size_t>(thread)].next.store(start(thread), std::memory_order_relaxed);
  const auto take_pieces = [&](int thread) {
    for (int turn = 0; turn < threads; ++turn) {
      const int owner = (thread + turn) % threads;
      std::atomic<std::int64_t>& next = shares_[static_cast<std::size_t>(owner)].next;
      const std::int64_t end = start(owner + 1);
      // Long pieces let the hardware prefetch, and short ones at the end even out the load.
      for (std::int64_t left = 0; (left = end - next.load(std::memory_order_relaxed)) > 0;) {
        const std::int64_t piece = std::max(grain, left / 4);
        const std::int64_t first = next.fetch_add(piece, std::memory_order_relaxed);
        if (first < end) job(thread, first, std::min(end, first + piece));
      }
    }
  };
  pool_->run(threads, std::cref(take_pieces));
}

}  // namespace phalanx::backend::cpu
