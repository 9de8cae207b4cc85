#include "core/background.hpp"

#include <pthread.h>

#include <deque>
#include <mutex>
#include <utility>

#include "core/errands.hpp"
#include "core/exit.hpp"
#include "core/system.hpp"

namespace phalanx::core {
namespace {

/// A thread lasts only as long as there are jobs. A forked child has none of them, and so takes no jobs.
class Background {
 public:
  void offer(std::function<void()> job) {
    if (generation_ != fork_generation() || is_exiting()) return;
    watch_thread_for_exit();
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
    // If it is refused, a later thread takes the job.
    if (threads_ < most_threads_ && errands_.start([this] { serve(); })) ++threads_;
  }

  void await_idle() const {
    await_for_exit([this] { return !errands_.are_under_way(); });
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    while (!jobs_.empty() && !is_exiting()) {
      std::function<void()> job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      std::exchange(job, nullptr)();
      lock.lock();
    }
    --threads_;
  }

  const unsigned generation_ = fork_generation();
  const int most_threads_ = usable_cores();
  Errands& errands_ = *new Errands("a compile in the background");
  std::mutex mutex_;
  std::deque<std::function<void()>> jobs_;
  int threads_ = 0;
};

Background& background() {
  static Background& instance = []() -> Background& {
    auto* made = new Background;
    // A job may be inside a library that a child would find locked.
    pthread_atfork([] { background().await_idle(); }, nullptr, nullptr);
    return *made;
  }();
  return instance;
}

}  // namespace

void offer_to_background(std::function<void()> job) { background().offer(std::move(job)); }

}  // namespace phalanx::core
