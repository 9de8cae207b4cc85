#include "core/private_folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

namespace phalanx::core {
namespace {

// Without O_NONBLOCK, opening a pipe would wait for its other end.
constexpr int kCarefully = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
constexpr int kAsFolder = O_RDONLY | O_DIRECTORY | kCarefully;

/// Why an open file cannot be trusted, or null. Fills `status`.
const char* doubt_about(const Descriptor& file, mode_t type, struct stat& status) {
  if (!file || fstat(file.get(), &status) != 0) return "cannot be examined";
  if ((status.st_mode & S_IFMT) != type) return "is not a regular file";
  if (status.st_uid != geteuid()) return "belongs to another user";
  return (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 ? "can be written by other users" : nullptr;
}

Descriptor open_private(int parent, const char* name, int flags, const std::filesystem::path& path) {
  Descriptor file(openat(parent, name, flags, 0600));
  if (!file) throw IoError(path, errno);
  struct stat status{};
  if (const char* doubt = doubt_about(file, (flags & O_DIRECTORY) != 0 ? S_IFDIR : S_IFREG, status))
    throw InvalidState(fmt::format("{} {}", path.native(), doubt));
  return file;
}

std::chrono::nanoseconds age_of(const struct stat& status, std::chrono::system_clock::time_point now) {
  const std::timespec time = modified(status);
  return now.time_since_epoch() - std::chrono::seconds(time.tv_sec) - std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

std::optional<PrivateFolder> PrivateFolder::find(const std::filesystem::path& path) {
  Descriptor folder(open(path.c_str(), kAsFolder));
  if (struct stat status{}; doubt_about(folder, S_IFDIR, status) != nullptr) return std::nullopt;
  return PrivateFolder(path, std::move(folder));
}

PrivateFolder PrivateFolder::make(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  if (error) throw IoError(path.parent_path(), error.value());
  return make_at(AT_FDCWD, path.c_str(), path);
}

PrivateFolder PrivateFolder::make_inner(const std::string& name) const {
  return make_at(descriptor_.get(), name.c_str(), path_ / name);
}

PrivateFolder PrivateFolder::make_at(int parent, const char* name, const std::filesystem::path& path) {
  if (mkdirat(parent, name, 0700) != 0 && errno != EEXIST) throw IoError(path, errno);
  return {path, open_private(parent, name, kAsFolder, path)};
}

std::optional<std::string> PrivateFolder::read(const std::string& name, std::size_t most) const {
  const Descriptor file(openat(descriptor_.get(), name.c_str(), O_RDONLY | kCarefully));
  struct stat status{};
  if (doubt_about(file, S_IFREG, status) != nullptr || std::cmp_greater(status.st_size, most))
    return std::nullopt;
  std::string bytes(static_cast<std::size_t>(status.st_size), '\0');
  if (file.read(0, std::as_writable_bytes(std::span(bytes))) != 0) return std::nullopt;
  // Not each time, or every rank of a job would write to the disk for every file that it reads.
  if (std::chrono::abs(age_of(status, std::chrono::system_clock::now())) > std::chrono::minutes(1))
    futimens(file.get(), nullptr);
  return bytes;
}

std::vector<PrivateFolder::File> PrivateFolder::list() const {
  std::vector<File> files;
  Descriptor again(openat(descriptor_.get(), ".", kAsFolder));
  const auto close_listing = [](DIR* listing) { closedir(listing); };
  const std::unique_ptr<DIR, decltype(close_listing)> listing(fdopendir(again.get()), close_listing);
  if (!listing) throw IoError(path_, errno);
  const int folder = again.release();
  const auto now = std::chrono::system_clock::now();
  while (const dirent* entry = readdir(listing.get())) {
    struct stat status{};
    if (fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode))
      files.push_back({entry->d_name, static_cast<std::size_t>(status.st_size), age_of(status, now)});
  }
  return files;
}

void PrivateFolder::remove(const std::string& name) const { unlinkat(descriptor_.get(), name.c_str(), 0); }

std::size_t PrivateFolder::append(const std::string& name, std::string_view bytes) const {
  Descriptor file =
      open_private(descriptor_.get(), name.c_str(), O_WRONLY | O_CREAT | O_APPEND | kCarefully, path_ / name);
  if (const int code = file.write(std::as_bytes(std::span(bytes))); code != 0) throw IoError(path_, code);
  const off_t length = lseek(file.get(), 0, SEEK_CUR);
  // A network disk says only now that it is full.
  if (length < 0 || close(file.release()) != 0) throw IoError(path_, errno);
  return static_cast<std::size_t>(length);
}

void PrivateFolder::move(const std::string& name, const PrivateFolder& to,
                         const std::string& new_name) const {
  if (renameat(descriptor_.get(), name.c_str(), to.descriptor_.get(), new_name.c_str()) != 0)
    throw IoError(to.path_ / new_name, errno);
}

}  // namespace phalanx::core
