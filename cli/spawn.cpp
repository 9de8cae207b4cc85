#include "spawn.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include <fmt/format.h>

#include "posix.hpp"

namespace phalanx::cli {
namespace {

/// Returns only if it fails, with the cause in `errno`.
void execute(SpawnRequest request) {
  for (const auto& [name, value] : request.environment) {
    if (setenv(name.c_str(), value.c_str(), 1) != 0) return;
  }
  if (request.inherited_descriptor && fcntl(*request.inherited_descriptor, F_SETFD, 0) != 0) return;
  if (!request.reads_input && dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0) return;

  std::vector<char*> words;
  words.reserve(request.command.size() + 1);
  for (std::string& word : request.command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words.front(), words.data());
}

}  // namespace

pid_t spawn(const SpawnRequest& request, const Signals& signals, Guardian& guardian) {
  Pipe<int> outcome;
  const pid_t child = guardian.fork_group();
  if (child == 0) {
    signals.restore();
    execute(request);
    outcome.send(errno);
    _exit(1);
  }
  outcome.close_writer();
  if (const auto error = outcome.receive()) {
    throw CannotExecute(*error, std::generic_category(), "cannot run '" + request.command.front() + "'");
  }
  return child;
}

std::string describe(const ChildEnd& end) {
  return end.exited ? fmt::format("exited with status {}", end.code)
                    : fmt::format("was ended by signal {} ({})", end.code, strsignal(end.code));
}

std::optional<ChildEnd> peek_end(pid_t child) {
  siginfo_t end{};
  waitid(P_PID, child, &end, WEXITED | WNOHANG | WNOWAIT);
  // macOS reports a stopped child too.
  const bool ended = end.si_code == CLD_EXITED || end.si_code == CLD_KILLED || end.si_code == CLD_DUMPED;
  if (end.si_pid == 0 || !ended) return std::nullopt;
  return ChildEnd{.exited = end.si_code == CLD_EXITED, .code = end.si_status};
}

}  // namespace phalanx::cli
