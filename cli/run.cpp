#include "run.hpp"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <iostream>
#include <memory>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/settings.hpp"
#include "dist/shm/job.hpp"
#include "guardian.hpp"
#include "signals.hpp"
#include "spawn.hpp"
#include "verdict.hpp"

namespace phalanx::cli {
namespace {

// One write, so that the ranks' output cannot split the line.
void report(const std::string& text) { std::cerr << "phalanx run: " + text + "\n"; }

std::string name_ranks(const std::set<int>& ranks) {
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", fmt::join(ranks, ", "));
}

class Launcher {
 public:
  explicit Launcher(const RunOptions& options)
      : job_(dist::shm::Job::create(options.ranks)), elastic_(options.elastic), quiet_(options.quiet) {}

  void start(const RunOptions& options) {
    SpawnRequest request{.command = options.command, .inherited_descriptor = job_->descriptor()};
    request.environment[core::kWorldSizeVariable] = std::to_string(options.ranks);
    request.environment[dist::shm::kJobVariable] = std::to_string(job_->descriptor());
    if (options.device) request.environment[core::kDeviceVariable] = *options.device;
    if (options.budget) request.environment[core::kBudgetVariable] = *options.budget;
    for (int rank = 0; rank < options.ranks; ++rank) {
      request.environment[core::kRankVariable] = std::to_string(rank);
      request.reads_input = rank == 0;
      pids_.push_back(spawn(request, signals_, guardian_));
      running_.insert(rank);
    }
  }

  /// Returns when all ranks have ended or been evicted, or their grace is over. The guardian then ends
  /// whatever is left.
  int supervise() {
    // An eviction needs no signal of its own: the rank that decided it has yet to end.
    while (!std::ranges::all_of(running_, [&](int rank) { return job_->is_evicted(rank); })) {
      const auto signal = signals_.wait(deadline_);
      if (!signal) {
        report(fmt::format("stopping {} after {} s", name_ranks(running_), kGrace.count()));
        const auto failure = elastic_ ? std::nullopt : verdict_.first_failure();
        return failure ? failure->status : signal_status(stop_signal_);
      }
      if (signal->number == SIGCHLD) {
        collect(signal->sender);
      } else {
        forward(signal->number);
      }
    }
    if (!running_.empty()) report(fmt::format("stopping evicted {}", name_ranks(running_)));
    return status();
  }

 private:
  [[nodiscard]] int status() const {
    const auto is_left_out = [&](int rank) { return job_->is_left_out(rank); };
    const auto failure =
        elastic_ ? verdict_.first_failure_of_survivors(is_left_out) : verdict_.first_failure();
    if (failure && elastic_) report(fmt::format("the job failed with rank {}", failure->rank));
    if (failure) return failure->status;
    // Groups that shrink separately can evict each other's last ranks.
    return verdict_.has_success() ? 0 : 1;
  }

  /// Signals of one kind merge, and the one that is delivered names the first child that ended.
  void collect(pid_t first) {
    std::vector<int> ranks(running_.begin(), running_.end());
    std::ranges::stable_partition(ranks, [&](int rank) { return pids_[rank] == first; });
    for (const int rank : ranks) {
      if (const auto end = peek_end(pids_[rank])) record_end(rank, *end);
    }
  }

  void record_end(int rank, const ChildEnd& end) {
    const auto [exited, code] = end;
    running_.erase(rank);
    const auto place = job_->mark_ended(rank);
    const auto now = std::chrono::steady_clock::now();
    const std::string how = describe(end);
    if (job_->is_evicted(rank)) {
      report(fmt::format("evicted rank {} {}", rank, how));
    } else if (exited && code == 0) {
      verdict_.add_success(now);
    } else {
      const bool killed = !exited && (code == SIGKILL || code == SIGTERM) && stop_signal_ == 0;
      verdict_.add_failure(
          place,
          {.rank = rank, .status = exited ? code : signal_status(code), .was_killed = killed, .time = now});
      const bool explained = quiet_ && exited;
      if (!explained && (elastic_ || verdict_.is_first_failure(rank)))
        report(fmt::format("rank {} {}", rank, how));
      if (!elastic_) start_grace();
    }
  }

  void forward(int signal) {
    if (signal == SIGTSTP) return guardian_.suspend();
    guardian_.signal_groups(signal);
    if (signal == SIGUSR1 || signal == SIGUSR2) return;
    stop_signal_ = signal;
    start_grace();
  }

  void start_grace() {
    if (!deadline_) deadline_ = std::chrono::steady_clock::now() + kGrace;
  }

  Signals signals_;
  Guardian guardian_;
  std::shared_ptr<dist::shm::Job> job_;
  bool elastic_;
  bool quiet_;
  std::vector<pid_t> pids_;
  std::set<int> running_;
  Verdict verdict_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;
  int stop_signal_ = 0;
};

}  // namespace

int run(const RunOptions& options) {
  Launcher launcher(options);
  launcher.start(options);
  return launcher.supervise();
}

}  // namespace phalanx::cli
