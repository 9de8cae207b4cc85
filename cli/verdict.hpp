// A job's exit status, from how its ranks ended.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>

namespace phalanx::cli {

/// How long ranks get to end after a failure or a signal.
inline constexpr std::chrono::seconds kGrace{5};

/// The exit status that a shell gives a process which this signal has ended.
[[nodiscard]] constexpr int signal_status(int signal) { return 128 + signal; }

/// A rank that ended with a status other than 0.
struct Failure {
  int rank;
  int status;
  bool was_killed;  ///< By SIGKILL or SIGTERM, while the launcher itself was not told to stop.
  std::chrono::steady_clock::time_point time;
};

/// Collects the ends of the ranks, and picks the failure whose status becomes the job's.
class Verdict {
 public:
  void add_success(std::chrono::steady_clock::time_point time) { last_success_ = time; }

  /// Failures are ordered by `place`, from `Job::mark_ended`, and not by `time`: a rank that has much memory
  /// to free can be reported after the peers that failed because it died.
  void add_failure(std::uint32_t place, const Failure& failure) { failures_.emplace(place, failure); }

  [[nodiscard]] bool has_success() const { return last_success_.has_value(); }

  /// What decides a job that is not elastic.
  [[nodiscard]] std::optional<Failure> first_failure() const;
  [[nodiscard]] bool is_first_failure(int rank) const {
    return !failures_.empty() && failures_.begin()->second.rank == rank;
  }

  /// What decides an elastic job: the first failure that the job did not get over. It got over a rank that
  /// was killed, that a peer reported as lost or left out of a shrink, or after which another ran for more
  /// than the grace and succeeded. A job in which no rank succeeded still fails, with its first failure.
  [[nodiscard]] std::optional<Failure> first_failure_of_survivors(
      const std::function<bool(int)>& is_left_out) const;

 private:
  std::map<std::uint32_t, Failure> failures_;
  std::optional<std::chrono::steady_clock::time_point> last_success_;
};

}  // namespace phalanx::cli
