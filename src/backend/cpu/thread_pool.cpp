#include "backend/cpu/thread_pool.hpp"

#include <system_error>
#include <thread>

namespace phalanx::backend::cpu {

// The threads are detached. In a forked child, Mesa's exit handler joins a thread of the parent, whose id one
// of these may have taken. Joining a detached thread fails at once, where it would otherwise hang.
ThreadPool::ThreadPool(int threads) {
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
  stopping_ = true;
  started_.notify_all();
  finished_.wait(lock, [&] { return alive_ == 0; });
}

void ThreadPool::run(int threads, std::int64_t pieces, const Job& job) {
  std::unique_lock lock(mutex_);
  job_ = &job;
  ++jobs_;
  wanted_ = threads;
  pieces_ = pieces;
  next_ = 0;
  lock.unlock();
  started_.notify_all();
  take_pieces(0, job);
  lock.lock();
  // A thread that has not woken up by now is not waited for.
  job_ = nullptr;
  finished_.wait(lock, [&] { return working_ == 0; });
}

void ThreadPool::serve(int thread) {
  std::uint64_t seen = 0;
  std::unique_lock lock(mutex_);
  while (true) {
    started_.wait(lock, [&] { return stopping_ || (job_ != nullptr && jobs_ != seen && thread < wanted_); });
    if (stopping_) break;
    seen = jobs_;
    ++working_;
    const Job& job = *job_;
    lock.unlock();
    take_pieces(thread, job);
    lock.lock();
    if (--working_ == 0) finished_.notify_one();
  }
  if (--alive_ == 0) finished_.notify_one();
}

void ThreadPool::take_pieces(int thread, const Job& job) {
  for (std::int64_t piece = next_++; piece < pieces_; piece = next_++) job(thread, piece);
}

}  // namespace phalanx::backend::cpu
