// Starts a child process, and tells how it ended.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "guardian.hpp"
#include "signals.hpp"

namespace phalanx::cli {

struct SpawnRequest {
  std::vector<std::string> command;  ///< The program is looked up in PATH. No shell reads these words.
  std::optional<int> inherited_descriptor = {};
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

struct ChildEnd {
  bool exited;  ///< Otherwise a signal ended it.
  int code;     ///< The exit status, or that signal.
};

/// Such as "exited with status 3".
[[nodiscard]] std::string describe(const ChildEnd& end);

/// Nothing while it runs. The child stays a zombie, so that no other process gets the number by which its
/// group is signalled.
[[nodiscard]] std::optional<ChildEnd> peek_end(pid_t child);

}  // namespace phalanx::cli
