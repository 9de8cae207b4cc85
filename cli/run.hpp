// `phalanx run`.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace phalanx::cli {

struct RunOptions {
  int ranks = 1;
  std::optional<std::string> device;
  std::optional<std::string> budget;
  std::vector<std::string> command;  ///< The program, then its arguments.
};

/// Starts the ranks, stays until all have ended, and returns the job's exit status. Throws CannotExecute,
/// std::system_error or InvalidState, and then leaves no rank running.
[[nodiscard]] int run(const RunOptions& options);

}  // namespace phalanx::cli
