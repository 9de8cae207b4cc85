#include "core/cancellation.hpp"

#include <csignal>
#include <exception>
#include <mutex>
#include <utility>

#include "core/interrupt.hpp"

namespace phalanx::core {
namespace {

struct Cancelled : std::exception {};

struct Alarms {
  Alarm of_signals;
  Alarm of_signals_or_cancels;
};

thread_local bool cancellable = false;
thread_local std::optional<Alarms> alarms;  ///< Set by the first watch of this attempt.
thread_local bool repeatable = true;
thread_local LateWatch* late_watch = nullptr;
std::mutex watches_mutex;
int watches = 0;
std::atomic<unsigned> signals{0};
std::atomic<unsigned> signals_or_cancels{0};
std::atomic<void (*)(int)> programs_handler{nullptr};

void note_signal(int number) {
  programs_handler.load()(number);
  ++signals;
  ++signals_or_cancels;
}

}  // namespace

void run_cancellably(const std::function<void()>& work) {
  struct Scope {
    bool outer = std::exchange(cancellable, true);
    ~Scope() {
      cancellable = outer;
      alarms.reset();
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
  if (repeatable && alarms && alarms->of_signals) throw Cancelled();
  if (cancellable) repeatable = false;
}

void cancel_repeatable_work() { ++signals_or_cancels; }

SignalWatch::SignalWatch(bool wanted) {
  if (!wanted || !cancellable || !has_interrupt_check()) return;
  if (!alarms) alarms = Alarms{Alarm(signals), Alarm(signals_or_cancels)};
  alarm_ = repeatable ? alarms->of_signals_or_cancels : alarms->of_signals;
  const std::scoped_lock lock(watches_mutex);
  watching_ = true;
  ++watches;
  struct sigaction action{};
  if (sigaction(SIGINT, nullptr, &action) != 0 || (action.sa_flags & SA_SIGINFO) != 0) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;
  if (action.sa_handler == note_signal) return;
  programs_handler = std::exchange(action.sa_handler, note_signal);
  sigaction(SIGINT, &action, nullptr);
}

SignalWatch::~SignalWatch() {
  if (!watching_) return;
  const std::scoped_lock lock(watches_mutex);
  struct sigaction action{};
  // Another thread may have set a handler of its own meanwhile.
  if (--watches == 0 && sigaction(SIGINT, nullptr, &action) == 0 && action.sa_handler == note_signal) {
    action.sa_handler = programs_handler;
    sigaction(SIGINT, &action, nullptr);
  }
}

void SignalWatch::check() const {
  if (alarm_) throw Cancelled();
}

LateWatch::LateWatch() : outer_(std::exchange(late_watch, this)) {}

LateWatch::~LateWatch() { late_watch = outer_; }

void LateWatch::begin() {
  if (late_watch != nullptr && !late_watch->watch_) late_watch->watch_.emplace(true);
}

}  // namespace phalanx::core
