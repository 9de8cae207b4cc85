#include "guardian.hpp"

#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <csignal>
#include <vector>

namespace phalanx::cli {
namespace {

[[noreturn]] void guard(Pipe<pid_t>& pipe) {
  // What is sent to the launcher's process group must not reach this process.
  setsid();
  pipe.close_writer();
  std::vector<pid_t> groups;
  while (const auto group = pipe.receive()) groups.push_back(*group);
  for (const pid_t group : groups) killpg(group, SIGKILL);
  _exit(0);
}

}  // namespace

Guardian::Guardian() : helper_(checked(fork(), "cannot start a process")) {
  if (helper_ == 0) guard(pipe_);
}

Guardian::~Guardian() {
  pipe_.close_writer();
  // The helper comes first: once a leader is reaped, the number of its group may be given out again.
  waitpid(helper_, nullptr, 0);
  for (const pid_t leader : leaders_) {
    kill(leader, SIGKILL);
    waitpid(leader, nullptr, 0);
  }
}

pid_t Guardian::fork_group() {
  const pid_t launcher = getpid();
  const pid_t child = checked(fork(), "cannot start a process");
  if (child != 0) return leaders_.emplace_back(child);

  // A session rather than a mere group, which the terminal would stop for reading from it.
  setsid();
  pipe_.send(getpid());
#ifdef __linux__
  // For when the helper is killed together with the launcher. macOS has nothing like it.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  if (getppid() != launcher) _exit(1);
  return 0;
}

void Guardian::signal_groups(int signal) const {
  for (const pid_t leader : leaders_) killpg(leader, signal);
}

void Guardian::suspend() const {
  // A group in a session of its own ignores SIGTSTP.
  signal_groups(SIGSTOP);
  kill(getpid(), SIGSTOP);
  signal_groups(SIGCONT);
}

}  // namespace phalanx::cli
