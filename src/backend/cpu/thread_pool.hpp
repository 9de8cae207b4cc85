// Threads that join in one job at a time.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

namespace phalanx::backend::cpu {

/// Waking a thread takes longer than many jobs do, so after a job its threads watch for the next for a
/// moment.
class ThreadPool {
 public:
  using Job = std::function<void(int thread)>;

  /// The caller counts as thread 0. If the system refuses some threads, the others do their work.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// Calls `job`, which must not throw, on this thread, and on each other thread numbered below `threads`
  /// that is ready before that call ends. One caller at a time.
  void run(int threads, const Job& job);

 private:
  enum class State : std::uint8_t { Idle, Invited, Working, Dismissed };
  /// Each has cache lines of its own.
  struct alignas(128) Seat {
    std::atomic<State> state{State::Idle};
    const Job* job = nullptr;
    std::atomic<bool> asleep{false};
  };

  void serve(int thread);

  std::vector<Seat> seats_;
  std::mutex mutex_;
  std::condition_variable invited_;
  std::condition_variable finished_;
  int alive_ = 0;
};

}  // namespace phalanx::backend::cpu
