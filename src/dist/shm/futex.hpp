// Sleeping on a word that several processes share. `std::atomic::wait` has no timeout and is private to a
// process.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <ctime>

namespace phalanx::dist::shm {

/// Sleeps while `word` is `expected`, for at most `limit`, which is under a second. It may return early.
inline void sleep_on(std::atomic<std::uint32_t>& word, std::uint32_t expected,
                     std::chrono::nanoseconds limit) {
  const timespec span{.tv_sec = 0, .tv_nsec = limit.count()};
  syscall(SYS_futex, &word, FUTEX_WAIT, expected, &span, nullptr, 0);
}

inline void wake_all(std::atomic<std::uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

/// Tells the processor that this is a spin loop.
inline void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace phalanx::dist::shm
