#include "progress.hpp"

#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <string>

namespace denoise {
namespace {

bool on_terminal() { return isatty(STDERR_FILENO) != 0; }
const char* line_start() { return on_terminal() ? "\r\033[K" : ""; }

}  // namespace

Progress::~Progress() {
  const double elapsed = seconds();
  std::fprintf(stderr, "%swrote %" PRId64 " frame%s in %.2f s, %.2f frames/s\n", line_start(), frames_,
               frames_ == 1 ? "" : "s", elapsed, frames_ == 0 ? 0 : static_cast<double>(frames_) / elapsed);
}

void Progress::count_frame() {
  ++frames_;
  const double elapsed = seconds();
  if (frames_ > 1 && elapsed - shown_ < (on_terminal() ? 0.1 : 1)) return;
  shown_ = elapsed;
  const std::string total = expected_ ? " of " + std::to_string(*expected_) : "";
  std::fprintf(stderr, "%sframe %" PRId64 "%s, %.2f frames/s%s", line_start(), frames_, total.c_str(),
               static_cast<double>(frames_) / elapsed, on_terminal() ? "" : "\n");
}

}  // namespace denoise
