#include "core/cancellation.hpp"

#include <csignal>
#include <exception>
#include <mutex>
#include <utility>

#include "core/interrupt.hpp"

namespace phalanx::core {
namespace {

struct Cancelled : std::exception {};

thread_local bool cancellable = false;
thread_local bool seen_earlier = false;  ///< By a watch that has ended, in this attempt.
std::mutex watches_mutex;
int watches = 0;
std::atomic<bool> seen{false};
const std::atomic<bool> never{false};
std::atomic<void (*)(int)> programs_handler{nullptr};

void note_signal(int number) {
  programs_handler.load()(number);
  seen = true;
}

}  // namespace

void run_cancellably(const std::function<void()>& work) {
  struct Scope {
    bool outer = std::exchange(cancellable, true);
    ~Scope() {
      cancellable = outer;
      seen_earlier = false;
    }
  };
  while (true) {
    try {
      const Scope scope;
      return work();
    } catch (const Cancelled&) {
      poll_interrupt();
    }
  }
}

void cancel_watched_work() { seen = true; }

SignalWatch::SignalWatch(bool wanted) {
  if (!wanted || !cancellable || !has_interrupt_check()) return;
  const std::scoped_lock lock(watches_mutex);
  watching_ = true;
  if (watches++ == 0) seen = false;
  struct sigaction action{};
  if (sigaction(SIGINT, nullptr, &action) != 0 || (action.sa_flags & SA_SIGINFO) != 0) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;
  if (action.sa_handler == note_signal) return;
  programs_handler = std::exchange(action.sa_handler, note_signal);
  sigaction(SIGINT, &action, nullptr);
}

SignalWatch::~SignalWatch() {
  if (!watching_) return;
  seen_earlier |= seen;
  const std::scoped_lock lock(watches_mutex);
  struct sigaction action{};
  // Another thread may have set a handler of its own meanwhile.
  if (--watches == 0 && sigaction(SIGINT, nullptr, &action) == 0 && action.sa_handler == note_signal) {
    action.sa_handler = programs_handler;
    sigaction(SIGINT, &action, nullptr);
  }
}

const std::atomic<bool>& SignalWatch::signalled() const { return watching_ ? seen : never; }

void SignalWatch::check() const {
  if (signalled() || (watching_ && seen_earlier)) throw Cancelled();
}

}  // namespace phalanx::core
