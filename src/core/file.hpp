// Reading parts of a file, and replacing a file whole.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <span>
#include <string>

#include "core/descriptor.hpp"

namespace phalanx::core {

/// A regular file, kept open, so that it can be renamed or replaced meanwhile. Thread-safe.
class InputFile {
 public:
  /// Throws FileNotFound or FormatError.
  explicit InputFile(const std::filesystem::path& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// The length when it was opened.
  [[nodiscard]] std::int64_t size() const { return size_; }
  /// Fills `out`. Throws FormatError if the file is too short by now.
  void read(std::int64_t offset, std::span<std::byte> out) const;
  /// Throws FormatError if its length or time shows that it has been written to since it was opened.
  void check_unchanged() const;

 private:
  std::string path_;
  Descriptor descriptor_;
  std::int64_t size_ = 0;
  std::timespec modified_{};
};

/// Writes beside `path`, and takes its place at `commit`. Without a commit nothing is left. Throws IoError.
class OutputFile {
 public:
  /// A file that is replaced passes its permissions on.
  explicit OutputFile(const std::filesystem::path& path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::span<const std::byte> bytes);
  /// Waits until the disk has the bytes, so that a power cut after `commit` cannot leave an empty file.
  void flush();
  void commit();

 private:
  std::string path_;
  std::filesystem::path target_;     ///< `path_` with links followed.
  std::filesystem::path temporary_;  ///< Empty once it is renamed.
  Descriptor descriptor_;
};

}  // namespace phalanx::core
