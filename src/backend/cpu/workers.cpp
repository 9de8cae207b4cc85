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
  if (threads == 1) return job(0, 0, tasks);
  if (pool_ == nullptr || generation_ != core::fork_generation()) {
    // A pool from before a fork has lost its threads, and cannot even be destroyed.
    (void)pool_.release();
    pool_ = std::make_unique<ThreadPool>(count_);
    generation_ = core::fork_generation();
  }
  // Several pieces for each thread even out the load, and long ones let the hardware prefetch.
  const std::int64_t piece = std::max(grain, tasks / (std::int64_t{threads} * 8));
  pool_->run(threads, core::ceil_div(tasks, piece), [&](int thread, std::int64_t index) {
    job(thread, index * piece, std::min(tasks, (index + 1) * piece));
  });
}

}  // namespace phalanx::backend::cpu
