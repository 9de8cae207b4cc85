// Sleeping on a word that several processes share. `std::atomic::wait` has no timeout and is private to a
// process.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace phalanx::dist::shm {

/// Sleeps while `word` is `expected`, for at most `limit`, which is above 0 and under a second. It may return
/// early.
void sleep_on(std::atomic<std::uint32_t>& word, std::uint32_t expected, std::chrono::nanoseconds limit);

void wake_all(std::atomic<std::uint32_t>& word);

/// Tells the processor that this is a spin loop.
inline void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace phalanx::dist::shm
