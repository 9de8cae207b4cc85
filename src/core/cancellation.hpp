// Lets Ctrl-C end long work or a wait where `poll_interrupt` cannot be called since a lock is
// held.
#pragma once

#include <atomic>
#include <functional>
#include <optional>

namespace phalanx::core {

/// Runs `work`, which takes its own locks, and which must be safe to abandon and begin again. If a
/// SignalWatch inside it sees Ctrl-C, it is abandoned and `poll_interrupt` runs. Unless that throws, it is
/// begun again.
void run_cancellably(const std::function<void()>& work);

/// The present attempt is about to write what cannot be written again. Only Ctrl-C, of which the user learns,
/// may end it from here on. One that has been seen already abandons it now, while nothing is written.
void begin_unrepeatable_work();

/// Acts as Ctrl-C on each SignalWatch of other work that is watching now, but sends no signal.
void cancel_repeatable_work();

/// Tells any thread whether to stop early. Each attempt counts from its own start, so that work is not ended
/// by a Ctrl-C that came before it.
class Alarm {
 public:
  /// One that never rings.
  Alarm() = default;
  /// It rings once `count` has changed.
  explicit Alarm(const std::atomic<unsigned>& count) : count_(&count), start_(count) {}

  explicit operator bool() const { return count_->load(std::memory_order_relaxed) != start_; }

 private:
  static constexpr std::atomic<unsigned> kNever{0};

  const std::atomic<unsigned>* count_ = &kNever;
  unsigned start_ = 0;
};

/// Notes SIGINT while it lives, and passes it on to the program's handler. It does nothing outside
/// `run_cancellably`, or if no interrupt check is set.
class SignalWatch {
 public:
  /// Watching costs system calls, so it is done only if `wanted`.
  explicit SignalWatch(bool wanted);
  ~SignalWatch();
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;

  /// It rings for what any watch has seen since the first one of this attempt began.
  [[nodiscard]] Alarm signalled() const { return alarm_; }
  /// Abandons the work if that has rung.
  void check() const;

 private:
  bool watching_ = false;
  Alarm alarm_;
};

/// A SignalWatch that begins at the first slow step of some work, so that quick work pays nothing. A long
/// wait later in that work then learns of a Ctrl-C that came before it. It must end under the work's lock,
/// which is what keeps `fork` from meeting it.
class LateWatch {
 public:
  LateWatch();
  ~LateWatch();
  LateWatch(const LateWatch&) = delete;
  LateWatch& operator=(const LateWatch&) = delete;

  /// Begins the calling thread's, if it has one.
  static void begin();

 private:
  LateWatch* outer_;
  std::optional<SignalWatch> watch_;
};

}  // namespace phalanx::core
