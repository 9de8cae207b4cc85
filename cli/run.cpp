#include "run.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <iostream>
#include <map>
#include <memory>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/settings.hpp"
#include "dist/shm/job.hpp"
#include "guardian.hpp"
#include "signals.hpp"
#include "spawn.hpp"

namespace phalanx::cli {
namespace {

constexpr std::chrono::seconds kGrace{5};

// As in a shell.
int signal_status(int signal) { return 128 + signal; }

// One write, so that the ranks' output cannot split the line.
void report(const std::string& text) { std::cerr << "phalanx run: " + text + "\n"; }

class Launcher {
 public:
  explicit Launcher(int ranks) : job_(dist::shm::Job::create(ranks)) {}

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

  /// Returns when all ranks have ended or their grace is over. The guardian then ends whatever is left.
  int supervise() {
    while (!running_.empty()) {
      const auto signal = signals_.wait(deadline_);
      if (!signal) {
        report(fmt::format("stopping rank{} {} after {} s", running_.size() == 1 ? "" : "s",
                           fmt::join(running_, ", "), kGrace.count()));
        return failures_.empty() ? signal_status(stop_signal_) : failures_.begin()->second;
      }
      if (signal->number == SIGCHLD) {
        collect(signal->sender);
      } else {
        forward(signal->number);
      }
    }
    return failures_.empty() ? 0 : failures_.begin()->second;
  }

 private:
  /// Signals of one kind merge, and the one that is delivered names the first child that ended.
  void collect(pid_t first) {
    std::vector<int> ranks(running_.begin(), running_.end());
    std::ranges::stable_partition(ranks, [&](int rank) { return pids_[rank] == first; });
    for (const int rank : ranks) {
      // The rank stays a zombie, so that no other process gets the number by which its group is signalled.
      siginfo_t end{};
      waitid(P_PID, pids_[rank], &end, WEXITED | WNOHANG | WNOWAIT);
      // macOS reports a stopped child too.
      const bool ended = end.si_code == CLD_EXITED || end.si_code == CLD_KILLED || end.si_code == CLD_DUMPED;
      if (end.si_pid != 0 && ended) record_end(rank, end.si_code == CLD_EXITED, end.si_status);
    }
  }

  void record_end(int rank, bool exited, int code) {
    running_.erase(rank);
    const std::uint32_t place = job_->mark_ended(rank);
    if (exited && code == 0) return;
    if (failures_.empty() || place < failures_.begin()->first) {
      report(exited ? fmt::format("rank {} exited with status {}", rank, code)
                    : fmt::format("rank {} was ended by signal {} ({})", rank, code, strsignal(code)));
    }
    failures_[place] = exited ? code : signal_status(code);
    start_grace();
  }

  void forward(int signal) {
    if (signal == SIGTSTP) {
      // A group in a session of its own ignores SIGTSTP.
      guardian_.signal_groups(SIGSTOP);
      kill(getpid(), SIGSTOP);
      guardian_.signal_groups(SIGCONT);
      return;
    }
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
  std::vector<pid_t> pids_;
  std::set<int> running_;
  /// Exit statuses by when each rank was first seen to end. A rank with much memory to give back can take
  /// longer to finish dying than the peers that fail because of it.
  std::map<std::uint32_t, int> failures_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;
  int stop_signal_ = 0;
};

}  // namespace

int run(const RunOptions& options) {
  Launcher launcher(options.ranks);
  launcher.start(options);
  return launcher.supervise();
}

}  // namespace phalanx::cli
