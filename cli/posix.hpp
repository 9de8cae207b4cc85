// The system calls that the launcher's parts share.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>
#include <system_error>

namespace phalanx::cli {

/// Returns `result`, or throws std::system_error if it is negative.
inline int checked(int result, const char* action) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), action);
  return result;
}

/// Carries integers between a process and its forks. Both ends are closed on exec.
class Pipe {
 public:
  Pipe() { checked(pipe2(ends_.data(), O_CLOEXEC), "cannot make a pipe"); }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    close(ends_[0]);
    close_writer();
  }

  void send(int value) const { [[maybe_unused]] const auto written = write(ends_[1], &value, sizeof value); }

  /// Waits for the next value. Gives nothing once every process has closed the writing end.
  [[nodiscard]] std::optional<int> receive() const {
    int value = 0;
    if (TEMP_FAILURE_RETRY(read(ends_[0], &value, sizeof value)) != sizeof value) return std::nullopt;
    return value;
  }

  void close_writer() {
    if (ends_[1] >= 0) close(ends_[1]);
    ends_[1] = -1;
  }

 private:
  std::array<int, 2> ends_{};
};

}  // namespace phalanx::cli
