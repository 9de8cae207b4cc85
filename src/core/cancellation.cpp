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
thread_local bool repeatable = true;
thread_local LateWatch* late_watch = nullptr;
std::mutex watches_mutex;
int watches = 0;
std::atomic<bool> seen{false};
std::atomic<bool> seen_or_cancelled{false};
const std::atomic<bool> never{false};
std::atomic<void (*)(int)> programs_handler{nullptr};

void note_signal(int number) {
  programs_handler.load()(number);
  seen = true;
  seen_or_cancelled = true;
}

}  // namespace

void run_cancellably(const std::function<void()>& work) {
  struct Scope {
    bool outer = std::exchange(cancellable, true);
    ~Scope() {
      cancellable = outer;
      seen_earlier = false;
      repeatable = true;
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

void begin_unrepeatable_work() {
  if (cancellable) repeatable = false;
}

void cancel_repeatable_work() { seen_or_cancelled = true; }

SignalWatch::SignalWatch(bool wanted) {
  if (!wanted || !cancellable || !has_interrupt_check()) return;
  const std::scoped_lock lock(watches_mutex);
  watching_ = true;
  repeatable_ = repeatable;
  if (watches++ == 0) seen = seen_or_cancelled = false;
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

const std::atomic<bool>& SignalWatch::signalled() const {
  if (!watching_) return never;
  return repeatable_ ? seen_or_cancelled : seen;
}

void SignalWatch::check() const {
  if (signalled() || (watching_ && seen_earlier)) throw Cancelled();
}

LateWatch::LateWatch() : outer_(std::exchange(late_watch, this)) {}

LateWatch::~LateWatch() { late_watch = outer_; }

void LateWatch::begin() {
  if (late_watch != nullptr && !late_watch->watch_) late_watch->watch_.emplace(true);
}

}  // namespace phalanx::core
