#include "core/reminder.hpp"

#include <system_error>
#include <utility>

namespace phalanx::core {

Reminder::Reminder(std::chrono::microseconds period, std::function<bool()> attempt)
    : period_(period), attempt_(std::move(attempt)) {
  try {
    thread_ = std::thread([this] { run(); });
  } catch (const std::system_error&) {
    stopped_ = true;  // The process may have no more threads. The work then waits for its owner.
  }
}

void Reminder::arm() {
  {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(armed_, true)) return;
  }
  changed_.notify_one();
}

void Reminder::stop() {
  {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(stopped_, true)) return;
  }
  changed_.notify_one();
  thread_.join();
}

void Reminder::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return armed_ || stopped_; });
    if (changed_.wait_for(lock, period_, [this] { return stopped_; })) return;
    armed_ = false;
    lock.unlock();
    const bool done = attempt_();
    lock.lock();
    armed_ = armed_ || !done;
  }
}

}  // namespace phalanx::core
