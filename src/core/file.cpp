#include "core/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

namespace phalanx::core {
namespace {

std::string checked_text(const std::filesystem::path& path) {
  if (path.native().find('\0') != std::string::npos) throw ValueError("a path cannot hold a null character");
  return path;
}

#ifdef __APPLE__
std::timespec modified(const struct stat& status) { return status.st_mtimespec; }
// `fsync` leaves the bytes in the drive's cache here. Not every file system can do more.
int write_to_disk(int descriptor) { return fcntl(descriptor, F_FULLFSYNC) == 0 ? 0 : fsync(descriptor); }
#else
std::timespec modified(const struct stat& status) { return status.st_mtim; }
int write_to_disk(int descriptor) { return fsync(descriptor); }
#endif

/// macOS refuses to read or write 2 GiB in one call.
constexpr std::size_t kLargestTransfer = std::size_t{1} << 30U;

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for its writer.
InputFile::InputFile(const std::filesystem::path& path)
    : path_(checked_text(path)), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) {
    const int code = errno;
    if (code == ENOENT) throw FileNotFound(path_);
    throw FormatError(path_, std::generic_category().message(code));
  }
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw FormatError(path_, S_ISDIR(status.st_mode) ? "it is a directory" : "it is not a regular file");
  }
  size_ = status.st_size;
  modified_ = modified(status);
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(std::int64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t count = pread(descriptor_, out.data(), std::min(out.size(), kLargestTransfer), offset);
    if (count == 0) throw FormatError(path_, "the file was truncated after it was opened");
    if (count < 0) {
      const int code = errno;
      if (code == EINTR) continue;
      throw FormatError(path_, std::generic_category().message(code));
    }
    offset += count;
    out = out.subspan(static_cast<std::size_t>(count));
  }
}

void InputFile::check_unchanged() const {
  struct stat now{};
  if (fstat(descriptor_, &now) == 0 && now.st_size == size_ && modified(now).tv_sec == modified_.tv_sec &&
      modified(now).tv_nsec == modified_.tv_nsec)
    return;
  throw FormatError(path_,
                    "the file changed after it was opened; evaluate the array before the file is rewritten");
}

OutputFile::OutputFile(const std::filesystem::path& path, unsigned mode) : path_(checked_text(path)) {
  std::error_code error;
  target_ = std::filesystem::weakly_canonical(path, error);
  if (error) throw IoError(path_, error.value());
  struct stat old{};
  const bool replaces = stat(target_.c_str(), &old) == 0;
  // A rename would put a plain file in the place of a device or a pipe, and would pass over a write
  // protection.
  if (replaces && !S_ISREG(old.st_mode)) throw IoError(path_, S_ISDIR(old.st_mode) ? EISDIR : ENOTSUP);
  if (replaces && access(target_.c_str(), W_OK) != 0) throw IoError(path_, EACCES);

  std::random_device random;
  temporary_ = target_.parent_path() / fmt::format(".phalanx-{:08x}{:08x}.tmp", random(), random());
  descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor_ < 0) throw IoError(path_, errno);
  if (replaces) fchmod(descriptor_, old.st_mode & 0777U);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), std::min(bytes.size(), kLargestTransfer));
    if (count < 0 && errno != EINTR) throw IoError(path_, errno);
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void OutputFile::flush() {
  if (write_to_disk(descriptor_) != 0 && errno != EINVAL) throw IoError(path_, errno);
}

void OutputFile::commit() {
  if (close(std::exchange(descriptor_, -1)) != 0 || rename(temporary_.c_str(), target_.c_str()) != 0) {
    throw IoError(path_, errno);
  }
  temporary_.clear();
}

}  // namespace phalanx::core
