// Compiled kernels on disk, shared by all processes of a user.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace phalanx::kernel {

/// Entries are run as code, so they lie in a private folder for each user, and only what no other user can
/// have written is read. They appear whole or not at all, and carry a checksum. No failure of the disk is an
/// error: it is a miss. Any number of threads and processes may use it, and none waits for another.
class DiskCache {
 public:
  /// Without a directory, nothing is kept. The entries take at most `limit` bytes, apart from those that are
  /// being written; the least recently used go first. One of more than a quarter of it is not kept.
  DiskCache(const std::optional<std::filesystem::path>& directory, std::size_t limit);

  /// `key` is all that decides the code: the source, the options, the target and the compiler's version.
  [[nodiscard]] std::optional<std::string> find(std::string_view key) const;
  /// Replaces any entry with that key. If it cannot, the process warns once on standard error.
  void insert(std::string_view key, std::string_view code) const;

 private:
  std::optional<std::filesystem::path> folder_;
  std::size_t limit_;
};

}  // namespace phalanx::kernel
