// Shared libraries that are loaded at run time.
#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace phalanx::core {

/// A library or one of its functions is missing. Callers turn this into a reason or a public error.
struct LibraryError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct LibrarySearch {
  const char* variable;                    ///< If set, it holds the only path that is tried.
  std::vector<std::string> names;          ///< File names, best first.
  std::vector<std::string> pip_folders;    ///< Relative to each of `package_folders()`.
  std::vector<std::string> extra_folders;  ///< Tried after the system's own search.
};

/// A loaded library. It is never unloaded, since its threads and exit handlers may outlive any owner.
class Library {
 public:
  /// Tries the variable, a copy that is in the process, pip's packages, then the system. Throws LibraryError.
  explicit Library(const LibrarySearch& search);

  /// Loads just this file. Throws LibraryError.
  [[nodiscard]] static Library at(const std::filesystem::path& file);

  /// Throws LibraryError if there is no such function.
  template <class Function>
  void bind(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(symbol(name));
  }

  [[nodiscard]] bool has(const char* function) const;

  /// The file that holds the code or data at `address`.
  [[nodiscard]] static std::optional<std::filesystem::path> file_of(const void* address);

 private:
  Library() = default;

  [[nodiscard]] void* symbol(const char* name) const;

  void* handle_ = nullptr;
  std::string name_;
};

}  // namespace phalanx::core
