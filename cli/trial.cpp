#include "trial.hpp"

#include <algorithm>
#include <array>
#include <chrono>

#include <phalanx/creation.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/eval.hpp>

namespace phalanx::cli {
namespace {

constexpr std::size_t kBatches = 5;
constexpr double kBatchSeconds = 0.008;

double seconds_for(int count, const Trial& trial, const std::optional<dist::Group>& group) {
  if (group) group->barrier();
  const auto began = std::chrono::steady_clock::now();
  for (int call = 0; call < count; ++call) eval(trial.call());
  synchronize();
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  if (!group) return seconds;
  return group->all_reduce(full({}, seconds, DType::Float64, "cpu"), dist::Reduction::Max).item<double>();
}

void check_trial(const Trial& trial) {
  const Array result = trial.call();
  // Else a sample of it might be computed alone, by another kernel than the one that is timed.
  eval(result);
  if (!trial.is_right(result))
    throw Error("bench: " + trial.name + " gave a wrong result on " + to_string(default_device()));
}

}  // namespace

double estimate(const Trial& trial) {
  seconds_for(1, trial, {});
  return seconds_for(1, trial, {});
}

Figure measure(const Trial& trial, const std::optional<dist::Group>& group) {
  check_trial(trial);
  int count = 1;
  while (seconds_for(count, trial, group) < kBatchSeconds / 2) count *= 2;
  std::array<double, kBatches> batches{};
  for (double& seconds : batches) seconds = seconds_for(count, trial, group);
  std::ranges::sort(batches);
  return {
      .name = trial.name, .size = trial.size, .work = trial.work, .seconds = batches[kBatches / 2] / count};
}

}  // namespace phalanx::cli
