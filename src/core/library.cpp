#include "core/library.hpp"

#include <dlfcn.h>

#include <system_error>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/library_start.hpp"
#include "core/package_folders.hpp"
#include "core/settings.hpp"

namespace phalanx::core {
namespace {

namespace fs = std::filesystem;

constexpr int kFlags = RTLD_NOW | RTLD_LOCAL;

/// Best first. The empty one stands for the system's own search.
std::vector<fs::path> folders_to_search(const LibrarySearch& search) {
  std::vector<fs::path> folders;
  if (!search.pip_folders.empty()) {
    for (const fs::path& root : package_folders()) {
      for (const std::string& folder : search.pip_folders) folders.push_back(root / folder);
    }
  }
  folders.emplace_back();
  folders.insert(folders.end(), search.extra_folders.begin(), search.extra_folders.end());
  return folders;
}

}  // namespace

Library::Library(const LibrarySearch& search) {
  const LibraryStart start;
  const auto open = [&](const std::string& path, int flags) {
    name_ = path;
    handle_ = dlopen(path.c_str(), flags);
    return handle_ != nullptr;
  };
  if (const auto chosen = environment(search.variable)) {
    if (open(*chosen, kFlags)) return;
    throw LibraryError(fmt::format("{} names a library that does not load: {}", search.variable, dlerror()));
  }
  for (const std::string& name : search.names) {
    if (open(name, kFlags | RTLD_NOLOAD)) return;
  }
  std::string refusal;
  for (const fs::path& folder : folders_to_search(search)) {
    for (const std::string& name : search.names) {
      const fs::path path = folder / name;
      if (open(path, kFlags)) return;
      std::error_code ignored;
      if (refusal.empty() && path.is_absolute() && fs::exists(path, ignored))
        refusal = fmt::format("{} does not load: {}", path.string(), dlerror());
    }
  }
  if (!refusal.empty()) throw LibraryError(refusal);
  throw LibraryError(fmt::format("{} was not found ({} can name the file)", fmt::join(search.names, " or "),
                                 search.variable));
}

Library Library::at(const fs::path& file) {
  const LibraryStart start;
  Library library;
  library.name_ = file;
  library.handle_ = dlopen(file.c_str(), kFlags);
  if (library.handle_ == nullptr) throw LibraryError(dlerror());
  return library;
}

bool Library::has(const char* function) const { return dlsym(handle_, function) != nullptr; }

void* Library::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr)
    throw LibraryError(fmt::format("{} has no function {}; it may be too old", name_, name));
  return address;
}

std::optional<fs::path> Library::file_of(const void* address) {
  Dl_info found{};
  if (dladdr(address, &found) == 0 || found.dli_fname == nullptr) return std::nullopt;
  return found.dli_fname;
}

}  // namespace phalanx::core
