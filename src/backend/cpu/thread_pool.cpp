#include "backend/cpu/thread_pool.hpp"

#include <chrono>
#include <span>
#include <system_error>
#include <thread>

#include <hwy/cache_control.h>

namespace phalanx::backend::cpu {
namespace {

/// Enough to span what a Python program does between two operations.
constexpr std::chrono::microseconds kWatch{500};
/// After this, a thread that watches lets others have its core.
constexpr std::chrono::microseconds kSelfish{20};

/// Whether `ready` came true within a moment.
template <class Ready>
bool watch(const Ready& ready) {
  if (ready()) return true;
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    for (int i = 0; i < 32; ++i) {
      hwy::Pause();
      if (ready()) return true;
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > kWatch) return false;
    if (waited > kSelfish) std::this_thread::yield();
  }
}

/// Whoever makes `ready` true must look at `asleep` afterwards, and if it is set, `wake` the condition.
template <class Ready>
void await(std::mutex& mutex, std::condition_variable& condition, std::atomic<bool>& asleep,
           const Ready& ready) {
  if (watch(ready)) return;
  std::unique_lock lock(mutex);
  asleep = true;
  condition.wait(lock, ready);
  asleep = false;
}

void wake(std::mutex& mutex, std::condition_variable& condition) {
  // A thread that has said that it is asleep holds the lock until it is.
  mutex.lock();
  mutex.unlock();
  condition.notify_all();
}

}  // namespace

// The threads are detached. In a forked child, Mesa's exit handler joins a thread of the parent, whose id one
// of these may have taken. Joining a detached thread fails at once, where it would otherwise hang.
ThreadPool::ThreadPool(int threads) : seats_(static_cast<std::size_t>(threads)) {
  const std::scoped_lock lock(mutex_);
  for (int thread = 1; thread < threads; ++thread) {
    try {
      std::thread([this, thread] { serve(thread); }).detach();
      ++alive_;
    } catch (const std::system_error&) {
      break;
    }
  }
}

ThreadPool::~ThreadPool() {
  std::unique_lock lock(mutex_);
  for (Seat& seat : seats_) seat.state = State::Dismissed;
  invited_.notify_all();
  finished_.wait(lock, [&] { return alive_ == 0; });
}

void ThreadPool::run(int threads, const Job& job) {
  const std::span<Seat> guests = std::span(seats_).subspan(1, static_cast<std::size_t>(threads) - 1);
  // Plain stores overlap their cache misses.
  for (Seat& seat : guests) seat.job = &job;
  bool any_asleep = false;
  for (Seat& seat : guests) {
    seat.state = State::Invited;
    any_asleep |= seat.asleep;
  }
  if (any_asleep) wake(mutex_, invited_);
  job(0);
  for (Seat& seat : guests) {
    // A thread that has not come by now is not waited for.
    State state = seat.state;
    if (state == State::Invited && seat.state.compare_exchange_strong(state, State::Idle)) continue;
    await(mutex_, finished_, seats_[0].asleep, [&] { return seat.state == State::Idle; });
  }
}

void ThreadPool::serve(int thread) {
  Seat& seat = seats_[static_cast<std::size_t>(thread)];
  while (seat.state != State::Dismissed) {
    await(mutex_, invited_, seat.asleep, [&] { return seat.state != State::Idle; });
    if (State state = State::Invited; !seat.state.compare_exchange_strong(state, State::Working)) continue;
    (*seat.job)(thread);
    seat.state = State::Idle;
    if (seats_[0].asleep) wake(mutex_, finished_);
  }
  const std::scoped_lock lock(mutex_);
  if (--alive_ == 0) finished_.notify_one();
}

}  // namespace phalanx::backend::cpu
