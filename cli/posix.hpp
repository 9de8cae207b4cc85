// The system calls that the launcher's parts share.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <optional>
#include <system_error>

namespace phalanx::cli {

/// Returns `result`, or throws std::system_error if it is negative.
inline int checked(int result, const char* action) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), action);
  return result;
}

/// Opens /dev/null on each standard stream that is closed. Else the next pipe would take its number, and
/// receive what is written to the stream.
inline void open_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) checked(open("/dev/null", O_RDWR), "cannot open /dev/null");
  }
}

/// Carries small values to a process from its forks or its signal handlers. Both ends are closed on exec.
template <class Value>
class Pipe {
 public:
  Pipe() {
    checked(pipe(ends_.data()), "cannot make a pipe");
    for (const int end : ends_) fcntl(end, F_SETFD, FD_CLOEXEC);
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    close(ends_[0]);
    close_writer();
  }

  /// From now on, `send` drops a value that finds the pipe full.
  void never_block_senders() const { fcntl(ends_[1], F_SETFL, O_NONBLOCK); }

  void send(Value value) const {
    [[maybe_unused]] const auto written = write(ends_[1], &value, sizeof value);
  }

  /// Whether `receive` would return at once. Waits for that until `limit` or a signal.
  [[nodiscard]] bool ready_within(std::chrono::milliseconds limit) const {
    pollfd reader{.fd = ends_[0], .events = POLLIN, .revents = 0};
    return poll(&reader, 1, static_cast<int>(limit.count())) > 0;
  }

  /// Waits for the next value. Gives nothing once every process has closed the writing end.
  [[nodiscard]] std::optional<Value> receive() const {
    Value value{};
    while (true) {
      const ssize_t count = read(ends_[0], &value, sizeof value);
      if (count == sizeof value) return value;
      if (count >= 0 || errno != EINTR) return std::nullopt;
    }
  }

  void close_writer() {
    if (ends_[1] >= 0) close(ends_[1]);
    ends_[1] = -1;
  }

 private:
  std::array<int, 2> ends_{};
};

}  // namespace phalanx::cli
