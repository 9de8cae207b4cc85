// Waiting for another process: a short spin, then sleep.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "core/function_ref.hpp"
#include "dist/shm/futex.hpp"

namespace phalanx::dist::shm {

/// It lies in shared memory, and starts as zeros.
struct Bell {
  std::atomic<std::uint32_t> rings;
  std::atomic<std::uint32_t> sleepers;

  /// Follows a sequentially consistent write of what a sleeper waits for.
  void ring() {
    if (sleepers == 0) return;
    ++rings;
    wake_all(rings);
  }
};

/// How far a wait has come.
struct Vigil {
  std::chrono::duration<double> waited;
  bool thorough;  ///< It is time for the checks that cost system calls.
};

struct Manner {
  bool crowded =
      false;           ///< There are more ranks than cores, so a spin may hold up the one that it waits for.
  bool polls = false;  ///< The bell may never ring.
};

/// Returns once `ready` or `review` is true. The second runs before each sleep, so at least every 40 ms, and
/// may throw, as may `core::poll_interrupt`.
void await(Bell& bell, Manner manner, core::FunctionRef<bool()> ready,
           core::FunctionRef<bool(const Vigil&)> review);

}  // namespace phalanx::dist::shm
