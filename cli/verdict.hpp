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

/// As in a shell.
[[nodiscard]] constexpr int signal_status(int signal) { return 128 + signal; }

struct Failure {
  int rank;
  int status;
  bool killed;  ///< From outside, and not through the launcher.
  std::chrono::steady_clock::time_point time;
};

class Verdict {
 public:
  void add_success(std::chrono::steady_clock::time_point time) { last_success_ = time; }

  /// `place` orders the ranks by when anyone first saw them end. A rank with much memory to give back can
  /// take longer to finish dying than the peers that fail because of it.
  void add_failure(std::uint32_t place, const Failure& failure) { failures_.emplace(place, failure); }

  [[nodiscard]] bool has_success() const { return last_success_.has_value(); }

  [[nodiscard]] std::optional<Failure> first_failure() const;
  [[nodiscard]] bool is_first_failure(int rank) const {
    return !failures_.empty() && failures_.begin()->second.rank == rank;
  }

  /// The first failure of a survivor, which is a rank that was not killed, not left out of a shrink, and not
  /// outlived by a successful rank for longer than the grace. If no rank succeeded and none of the failed
  /// survived, it is the first of all.
  [[nodiscard]] std::optional<Failure> first_failure_of_survivors(
      const std::function<bool(int)>& is_left_out) const;

 private:
  std::map<std::uint32_t, Failure> failures_;
  std::optional<std::chrono::steady_clock::time_point> last_success_;
};

}  // namespace phalanx::cli
