#include "verdict.hpp"

namespace phalanx::cli {

std::optional<Failure> Verdict::first_failure() const {
  if (failures_.empty()) return std::nullopt;
  return failures_.begin()->second;
}

std::optional<Failure> Verdict::first_failure_of_survivors(
    const std::function<bool(int)>& is_left_out) const {
  for (const auto& [place, failure] : failures_) {
    const bool outlived = last_success_ && *last_success_ > failure.time + kGrace;
    if (!failure.was_killed && !outlived && !is_left_out(failure.rank)) return failure;
  }
  return has_success() ? std::nullopt : first_failure();
}

}  // namespace phalanx::cli
