// The launcher's signals, as a queue.
#pragma once

#include <chrono>
#include <csignal>
#include <optional>

namespace phalanx::cli {

/// Blocks SIGCHLD and the signals that are passed on to ranks, for the rest of this process's life. A signal
/// that is being ignored, as under `nohup`, stays ignored.
class Signals {
 public:
  Signals();

  /// The next signal, or nothing once `deadline` has passed.
  [[nodiscard]] std::optional<siginfo_t> wait(
      std::optional<std::chrono::steady_clock::time_point> deadline) const;

  /// Gives a new child the mask that this process started with.
  void restore() const;

 private:
  sigset_t watched_{};
  sigset_t original_{};
};

}  // namespace phalanx::cli
