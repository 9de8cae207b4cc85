#include "backend/cpu/workers.hpp"

#include <algorithm>
#include <atomic>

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
  std::atomic<std::int64_t> next = 0;
  const auto take_pieces = [&](int thread) {
    // Long pieces let the hardware prefetch, and short ones at the end even out the load.
    for (std::int64_t seen = 0; seen < tasks; seen = next.load(std::memory_order_relaxed)) {
      const std::int64_t piece = std::max(grain, (tasks - seen) / (std::int64_t{threads} * 4));
      const std::int64_t first = next.fetch_add(piece, std::memory_order_relaxed);
      if (first < tasks) job(thread, first, std::min(tasks, first + piece));
    }
  };
  pool_->run(threads, std::cref(take_pieces));
}

}  // namespace phalanx::backend::cpu
