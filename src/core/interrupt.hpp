// Lets an embedding language end a wait, as Python does on Ctrl-C.
#pragma once

#include <chrono>

namespace phalanx::core {

/// `check` throws if the calling thread should stop waiting. It may be called from any thread.
void set_interrupt_check(void (*check)());
[[nodiscard]] bool has_interrupt_check();

/// Runs the check, if one is set. Long waits call this every few tens of milliseconds. The check may take the
/// embedder's own lock, so the caller must hold no lock that a call into the library could wait for.
void poll_interrupt();

/// `sleep` lets the embedder's other threads run meanwhile, even if the caller holds the embedder's own lock.
void set_sleep(void (*sleep)(std::chrono::milliseconds));

/// Sleeps, and then runs the check. The caller holds no lock of the library.
void sleep_interruptibly(std::chrono::milliseconds time);

}  // namespace phalanx::core
