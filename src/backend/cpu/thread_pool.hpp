// Threads that share out the pieces of one job at a time.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>

namespace phalanx::backend::cpu {

class ThreadPool {
 public:
  using Job = std::function<void(int thread, std::int64_t piece)>;

  /// The caller counts as thread 0. If the system refuses some threads, the others do their work.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// Calls `job`, which must not throw, for each piece, on threads numbered below `threads`. One caller at a
  /// time.
  void run(int threads, std::int64_t pieces, const Job& job);

 private:
  void serve(int thread);
  void take_pieces(int thread, const Job& job);

  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  const Job* job_ = nullptr;  ///< Null once there is nothing left to join.
  std::uint64_t jobs_ = 0;
  int wanted_ = 0;
  int working_ = 0;
  int alive_ = 0;
  bool stopping_ = false;
  std::int64_t pieces_ = 0;
  std::atomic<std::int64_t> next_{0};
};

}  // namespace phalanx::backend::cpu
