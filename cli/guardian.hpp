// Sees to it that nothing of a job outlives its launcher.
#pragma once

#include <sys/types.h>

#include <vector>

#include "posix.hpp"

namespace phalanx::cli {

/// A helper process that kills the ranks' process groups when this object is destroyed, or when this process
/// ends in any way. The kernel's parent-death signal alone would miss a rank that runs under a script.
class Guardian {
 public:
  Guardian();
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;
  /// Returns once the leaders of the groups have ended.
  ~Guardian();

  /// As `fork`, with the child as the leader of a new, guarded process group. The caller must not reap it.
  [[nodiscard]] pid_t fork_group();

  void signal_groups(int signal) const;

  /// Stops the groups and this process, as Ctrl-Z does. Returns once this process is continued, and they too.
  void suspend() const;

 private:
  Pipe<pid_t> pipe_;
  pid_t helper_;
  std::vector<pid_t> leaders_;
};

}  // namespace phalanx::cli
