#include "core/trace_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include <fmt/format.h>

namespace phalanx::core {
namespace {

constexpr std::string_view kOpening = "{\"traceEvents\":[\n";
constexpr std::string_view kClosing = "\n]}\n";
constexpr std::size_t kBufferBytes = 64 << 10;
/// An event that comes this long after the last write is written at once.
constexpr std::chrono::milliseconds kLongestDelay{100};

}  // namespace

std::filesystem::path numbered(std::filesystem::path path, int number) {
  return path.replace_filename(
      fmt::format("{}.{}{}", path.stem().string(), number, path.extension().string()));
}

TraceFile::TraceFile(std::filesystem::path path) : path_(std::move(path)) {
  if (open()) return;
  path_ = numbered(path_, getpid());
  if (!open()) fail(EBUSY);
}

TraceFile::~TraceFile() {
  flush();
  if (descriptor_ >= 0) close(descriptor_);
}

bool TraceFile::open() {
  // Opening a pipe would wait for a reader.
  descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
  if (descriptor_ < 0) {
    fail(errno);
    return true;
  }
  // A fork does not inherit this kind of lock. Some file systems have none, and give another error.
  if (lockf(descriptor_, F_TLOCK, 0) != 0 && (errno == EACCES || errno == EAGAIN)) {
    close(std::exchange(descriptor_, -1));
    return false;
  }
  // What cannot be cut is no plain file, and the first write tells whether it will do.
  if (ftruncate(descriptor_, 0) != 0 && errno != EINVAL) fail(errno);
  return true;
}

void TraceFile::add(std::string_view event) {
  if (descriptor_ < 0) return;
  unwritten_ += fmt::format("{}{}", length_ == 0 && unwritten_.empty() ? kOpening : ",\n", event);
  if (!buffers_ || length_ == 0 || unwritten_.size() >= kBufferBytes ||
      std::chrono::steady_clock::now() - flushed_at_ >= kLongestDelay)
    flush();
}

void TraceFile::stop_buffering() {
  buffers_ = false;
  flush();
}

void TraceFile::flush() {
  if (descriptor_ < 0 || unwritten_.empty()) return;
  unwritten_ += kClosing;
  if (const int error = write_at(length_, unwritten_); error != 0) {
    // The brackets fit where they were before.
    const std::string_view closing = length_ == 0 ? "" : kClosing;
    if (ftruncate(descriptor_, static_cast<off_t>(length_ + closing.size())) == 0)
      (void)write_at(length_, closing);
    return fail(error);
  }
  length_ += unwritten_.size() - kClosing.size();
  unwritten_.clear();
  flushed_at_ = std::chrono::steady_clock::now();
}

int TraceFile::write_at(std::size_t offset, std::string_view text) const {
  // Past this limit, the system sends a signal that ends the process.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0) limit.rlim_cur = RLIM_INFINITY;
  while (!text.empty()) {
    if (offset >= limit.rlim_cur) return EFBIG;
    const ssize_t done = pwrite(descriptor_, text.data(), text.size(), static_cast<off_t>(offset));
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) return done < 0 ? errno : ENOSPC;
    offset += static_cast<std::size_t>(done);
    text.remove_prefix(static_cast<std::size_t>(done));
  }
  return 0;
}

void TraceFile::fail(int error) {
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
  (void)std::fprintf(stderr, "phalanx: PHALANX_TRACE: cannot write '%s': %s; the program goes on untraced\n",
                     path_.c_str(), std::generic_category().message(error).c_str());
}

}  // namespace phalanx::core
