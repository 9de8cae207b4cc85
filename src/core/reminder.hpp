// Work that falls due when nobody calls.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace phalanx::core {

/// Once armed, calls `attempt` on its own thread after each `period`, until that returns true. Thread-safe.
/// A forked child must not use it.
class Reminder {
 public:
  Reminder(std::chrono::microseconds period, std::function<bool()> attempt);
  ~Reminder() { stop(); }
  Reminder(const Reminder&) = delete;
  Reminder& operator=(const Reminder&) = delete;

  void arm();
  /// Waits for an attempt that has begun. There will be no more.
  void stop();

 private:
  void run();

  std::chrono::microseconds period_;
  std::function<bool()> attempt_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool armed_ = false;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace phalanx::core
