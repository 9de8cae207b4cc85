// A folder whose files no other user can have written.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/descriptor.hpp"

namespace phalanx::core {

/// The folder, and each file that is read, belongs to this user, is no link, and cannot be written by others.
/// It is held open, so whoever can write the folders above it cannot put another in its place.
class PrivateFolder {
 public:
  struct File {
    std::string name;
    std::size_t bytes;
    std::chrono::nanoseconds age;  ///< Since it was last written or read here.
  };

  /// Nothing if it is missing or not private.
  [[nodiscard]] static std::optional<PrivateFolder> find(const std::filesystem::path& path);
  /// Makes it and its parents if they are missing. Throws IoError, or InvalidState if it is not private.
  [[nodiscard]] static PrivateFolder make(const std::filesystem::path& path);
  /// Likewise a folder in this one.
  [[nodiscard]] PrivateFolder make_inner(const std::string& name) const;

  /// Nothing if the file is missing, not private, or longer than `most`. Renews its age, to within a minute.
  [[nodiscard]] std::optional<std::string> read(const std::string& name, std::size_t most) const;
  /// Does nothing if it cannot.
  void remove(const std::string& name) const;

  // These throw as `make` does.

  /// The regular files.
  [[nodiscard]] std::vector<File> list() const;
  /// Makes the file if it is missing. Returns its new length, which includes what other processes have added.
  std::size_t append(const std::string& name, std::string_view bytes) const;
  /// Replaces any file of that name at `to`, in one step.
  void move(const std::string& name, const PrivateFolder& to, const std::string& new_name) const;

 private:
  PrivateFolder(std::filesystem::path path, Descriptor descriptor)
      : path_(std::move(path)), descriptor_(std::move(descriptor)) {}
  [[nodiscard]] static PrivateFolder make_at(int parent, const char* name, const std::filesystem::path& path);

  std::filesystem::path path_;
  Descriptor descriptor_;
};

}  // namespace phalanx::core
