#include "spawn.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "posix.hpp"

namespace phalanx::cli {
namespace {

/// Returns only if it fails, with the cause in `errno`.
void execute(SpawnRequest request) {
  for (const auto& [name, value] : request.environment) {
    if (setenv(name.c_str(), value.c_str(), 1) != 0) return;
  }
  if (fcntl(request.inherited_descriptor, F_SETFD, 0) != 0) return;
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

}  // namespace phalanx::cli
