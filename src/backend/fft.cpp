#include "backend/fft.hpp"

#include <algorithm>

namespace phalanx::backend {

std::shared_ptr<FftPlan> Fft::plan(const Transform& transform) {
  const auto found =
      std::ranges::find_if(plans_, [&](const auto& entry) { return entry.first == transform; });
  if (found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
    return found->second;
  }
  std::shared_ptr<FftPlan> made = make_plan(transform);
  if (!made) return nullptr;
  plans_.emplace_front(transform, made);
  std::size_t kept = 0;
  std::int64_t points = 0;
  for (const auto& entry : plans_) {
    for (const std::int64_t length : entry.first.lengths) points += length;
    if (kept == kMostPlans || (kept > 0 && points > kMostPoints)) break;
    ++kept;
  }
  plans_.resize(kept);
  return made;
}

}  // namespace phalanx::backend
