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
  bool elastic = false;              ///< The other ranks go on when one fails.
  bool quiet = false;                ///< A rank that exits with a failure has said why, and needs no report.
  std::vector<std::string> command;  ///< The program, then its arguments.
};

/// Starts the ranks, stays until all have ended or been evicted, and returns the job's exit status. Throws
/// CannotExecute, std::system_error or InvalidState, and then leaves no rank running.
[[nodiscard]] int run(const RunOptions& options);

}  // namespace phalanx::cli
