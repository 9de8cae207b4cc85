// Starts one rank's process.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <system_error>
#include <vector>

#include "guardian.hpp"
#include "signals.hpp"

namespace phalanx::cli {

struct SpawnRequest {
  std::vector<std::string> command;  ///< The program is looked up in PATH. No shell reads these words.
  int inherited_descriptor = -1;
  std::map<std::string, std::string> environment = {};  ///< Set on top of this process's.
  bool reads_input = false;                             ///< Otherwise its standard input is empty.
};

/// The program does not exist, or cannot be run.
struct CannotExecute : std::system_error {
  using std::system_error::system_error;
};

/// Returns once the program runs. This process must have only one thread. Throws CannotExecute or
/// std::system_error.
[[nodiscard]] pid_t spawn(const SpawnRequest& request, const Signals& signals, Guardian& guardian);

}  // namespace phalanx::cli
