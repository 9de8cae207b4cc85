#include "signals.hpp"

#include <ctime>

namespace phalanx::cli {

Signals::Signals() {
  // If it were ignored, the kernel would discard the ranks' exit statuses.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  sigemptyset(&watched_);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&watched_, signal);
  }
  // A closed pipe on standard error must not end the launcher while its ranks still report.
  sigset_t blocked = watched_;
  sigaddset(&blocked, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &blocked, &original_);
}

std::optional<siginfo_t> Signals::wait(std::optional<std::chrono::steady_clock::time_point> deadline) const {
  constexpr std::chrono::nanoseconds kLongWait = std::chrono::hours(1);
  while (true) {
    const std::chrono::nanoseconds left = deadline ? *deadline - std::chrono::steady_clock::now() : kLongWait;
    if (left.count() <= 0) return std::nullopt;
    const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
    const timespec span{.tv_sec = seconds.count(), .tv_nsec = (left - seconds).count()};
    siginfo_t info{};
    if (sigtimedwait(&watched_, &info, &span) > 0) return info;
  }
}

void Signals::restore() const { pthread_sigmask(SIG_SETMASK, &original_, nullptr); }

}  // namespace phalanx::cli
