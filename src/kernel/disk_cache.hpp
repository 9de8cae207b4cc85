// Compiled kernels on disk, shared by all processes of a user.
#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace phalanx::kernel {

/// Entries appear whole or not at all, and carry a checksum. No failure of the disk is an error: it is a
/// miss. Thread-safe.
class DiskCache {
 public:
  /// Without a directory, nothing is kept.
  explicit DiskCache(std::optional<std::filesystem::path> directory) : directory_(std::move(directory)) {}

  /// `key` is all that decides the code: the source, the options, the target and the compiler's version.
  [[nodiscard]] std::optional<std::string> find(std::string_view key) const;
  /// Warns once on standard error if the directory cannot be written.
  void insert(std::string_view key, std::string_view code);

 private:
  std::optional<std::filesystem::path> directory_;
  std::atomic<bool> warned_ = false;
};

}  // namespace phalanx::kernel
