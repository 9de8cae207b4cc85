#include "core/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

namespace phalanx::core {
namespace {

std::string checked_text(const std::filesystem::path& path) {
  if (path.native().find('\0') != std::string::npos) throw ValueError("a path cannot hold a null character");
  return path;
}

#ifdef __APPLE__
// `fsync` leaves the bytes in the drive's cache here. Not every file system can do more.
int write_to_disk(int descriptor) { return fcntl(descriptor, F_FULLFSYNC) == 0 ? 0 : fsync(descriptor); }
#else
int write_to_disk(int descriptor) { return fsync(descriptor); }
#endif

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for its writer.
InputFile::InputFile(const std::filesystem::path& path)
    : path_(checked_text(path)), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (!descriptor_) {
    const int code = errno;
    if (code == ENOENT) throw FileNotFound(path_);
    throw FormatError(path_, std::generic_category().message(code));
  }
  struct stat status{};
  if (fstat(descriptor_.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    throw FormatError(path_, S_ISDIR(status.st_mode) ? "it is a directory" : "it is not a regular file");
  }
  size_ = status.st_size;
  modified_ = modified(status);
}

void InputFile::read(std::int64_t offset, std::span<std::byte> out) const {
  const int code = descriptor_.read(offset, out);
  if (code == Descriptor::kEnded) throw FormatError(path_, "the file was truncated after it was opened");
  if (code != 0) throw FormatError(path_, std::generic_category().message(code));
}

void InputFile::check_unchanged() const {
  struct stat now{};
  if (fstat(descriptor_.get(), &now) == 0 && now.st_size == size_ &&
      modified(now).tv_sec == modified_.tv_sec && modified(now).tv_nsec == modified_.tv_nsec)
    return;
  throw FormatError(path_,
                    "the file changed after it was opened; evaluate the array before the file is rewritten");
}

OutputFile::OutputFile(const std::filesystem::path& path) : path_(checked_text(path)) {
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
  descriptor_ = Descriptor(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!descriptor_) throw IoError(path_, errno);
  if (replaces) fchmod(descriptor_.get(), old.st_mode & 0777U);
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::span<const std::byte> bytes) {
  if (const int code = descriptor_.write(bytes); code != 0) throw IoError(path_, code);
}

void OutputFile::flush() {
  if (write_to_disk(descriptor_.get()) != 0 && errno != EINVAL) throw IoError(path_, errno);
}

void OutputFile::commit() {
  if (close(descriptor_.release()) != 0 || rename(temporary_.c_str(), target_.c_str()) != 0) {
    throw IoError(path_, errno);
  }
  temporary_.clear();
}

}  // namespace phalanx::core
