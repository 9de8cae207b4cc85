// Threads of ours that work inside another library, whose destructors would crash them.
#pragma once

#include <atomic>
#include <functional>

#include "core/system.hpp"

namespace phalanx::core {

/// The exit of the process waits up to 30 s for these threads. If one still runs then, the process leaves
/// without its exit handlers, and says so. Make one with `new`, once the library has started, and keep it for
/// good. A thread that starts one is watched, in the sense of `before_exit`. Thread-safe.
class Errands {
 public:
  /// `what` is a literal that names the work in that warning.
  explicit Errands(const char* what);
  ~Errands() = delete;
  Errands(const Errands&) = delete;
  Errands& operator=(const Errands&) = delete;

  /// Runs `work`, which must not throw, on a new thread. The exit does not wait for `work` to be destroyed.
  /// False if the process is exiting or is a forked child, or if the system refuses a thread.
  [[nodiscard]] bool start(std::function<void()> work);

  [[nodiscard]] bool are_under_way() const { return generation_ == fork_generation() && running_ > 0; }

 private:
  const unsigned generation_ = fork_generation();
  std::atomic<int> running_{0};
};

}  // namespace phalanx::core
