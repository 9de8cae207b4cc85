// Shares a range of equal tasks among the CPU's threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "backend/cpu/thread_pool.hpp"

namespace phalanx::backend::cpu {

/// Steps of an interpreter, on one element each, that are worth handing to another thread.
inline constexpr std::int64_t kGrain = 1 << 17;
/// Steps past which work may take long enough that someone wants to interrupt it.
inline constexpr std::int64_t kLongWork = 1 << 24;

/// Starts its threads when it first needs them, and again after a fork. One caller at a time.
class Workers {
 public:
  using Job = std::function<void(int thread, std::int64_t first, std::int64_t end)>;

  explicit Workers(int count) : count_(count), shares_(static_cast<std::size_t>(count)) {}

  [[nodiscard]] int count() const { return count_; }
  /// The threads that `share` uses, if each should get at least `grain` tasks.
  [[nodiscard]] int wanted(std::int64_t tasks, std::int64_t grain) const;
  /// Calls `job`, which must not throw, with ranges that hold each task once.
  void share(std::int64_t tasks, std::int64_t grain, const Job& job);

 private:
  /// The first task that nobody has taken, of those that one thread does unless others finish before it.
  struct alignas(128) Share {
    std::atomic<std::int64_t> next;
  };

  int count_;
  std::vector<Share> shares_;
  std::unique_ptr<ThreadPool> pool_;
  unsigned generation_ = 0;
};

}  // namespace phalanx::backend::cpu
