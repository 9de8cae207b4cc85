// Tells on the standard error how far the work has come.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace denoise {

/// On a terminal it keeps to one line. Elsewhere it writes a line each second.
class Progress {
 public:
  explicit Progress(std::optional<std::int64_t> expected_frames) : expected_(expected_frames) {}
  /// Gives the totals, also after a failure.
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void count_frame();

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

  std::optional<std::int64_t> expected_;
  std::int64_t frames_ = 0;
  Clock::time_point start_ = Clock::now();
  double shown_ = 0;
};

}  // namespace denoise
