// The launcher's signals, as a queue.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>

#include "posix.hpp"

namespace phalanx::cli {

struct Signal {
  int number;
  pid_t sender;
};

/// Blocks SIGCHLD and the signals that are passed on to ranks, for the rest of this process's life, except
/// within `wait`. A signal that is being ignored, as under `nohup`, stays ignored. A process has one of
/// these.
class Signals {
 public:
  Signals();

  /// The next signal, or nothing once `deadline` has passed.
  [[nodiscard]] std::optional<Signal> wait(
      std::optional<std::chrono::steady_clock::time_point> deadline) const;

  /// Gives a new child the mask and the actions that this process started with.
  void restore() const;

 private:
  Pipe<Signal> queue_;
  sigset_t watched_{};
  sigset_t original_{};
};

}  // namespace phalanx::cli
