#include "signals.hpp"

#include <array>
#include <cerrno>

namespace phalanx::cli {
namespace {

constexpr std::array kSignals{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};

// A handler and a pipe, because macOS has no `sigtimedwait`.
const Pipe<Signal>* queue = nullptr;

void enqueue(int number, siginfo_t* info, void* /*context*/) {
  const int code = errno;
  queue->send({number, info->si_pid});
  errno = code;
}

}  // namespace

Signals::Signals() {
  queue_.never_block_senders();
  queue = &queue_;
  sigemptyset(&watched_);
  for (const int signal : kSignals) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    // If SIGCHLD stayed ignored, the kernel would discard the ranks' exit statuses.
    if (action.sa_handler != SIG_IGN || signal == SIGCHLD) sigaddset(&watched_, signal);
  }
  // A closed pipe on standard error must not end the launcher while its ranks still report.
  sigset_t blocked = watched_;
  sigaddset(&blocked, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &blocked, &original_);

  struct sigaction action{};
  action.sa_sigaction = enqueue;
  action.sa_mask = watched_;
  action.sa_flags = SA_SIGINFO | SA_NOCLDSTOP;
  for (const int signal : kSignals) {
    if (sigismember(&watched_, signal) == 1) sigaction(signal, &action, nullptr);
  }
}

std::optional<Signal> Signals::wait(std::optional<std::chrono::steady_clock::time_point> deadline) const {
  using std::chrono::milliseconds;
  constexpr milliseconds kLongWait = std::chrono::hours(1);
  while (true) {
    const milliseconds left =
        deadline ? std::chrono::ceil<milliseconds>(*deadline - std::chrono::steady_clock::now()) : kLongWait;
    if (left.count() <= 0) return std::nullopt;
    pthread_sigmask(SIG_UNBLOCK, &watched_, nullptr);
    const bool ready = queue_.ready_within(left);
    pthread_sigmask(SIG_BLOCK, &watched_, nullptr);
    if (ready) return queue_.receive();
  }
}

void Signals::restore() const {
  for (const int signal : kSignals) {
    if (sigismember(&watched_, signal) == 1) static_cast<void>(std::signal(signal, SIG_DFL));
  }
  pthread_sigmask(SIG_SETMASK, &original_, nullptr);
}

}  // namespace phalanx::cli
