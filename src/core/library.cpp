#include "core/library.hpp"

#include <dlfcn.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/settings.hpp"

namespace phalanx::core {
namespace {

constexpr int kFlags = RTLD_NOW | RTLD_LOCAL;

/// Where pip's packages are if this code runs from an installed extension, site-packages/phalanx/_core.so.
std::vector<std::string> pip_paths(const LibrarySearch& search) {
  const auto self = Library::file_of(&kFlags);
  if (!self || self->parent_path().filename() != "phalanx" || self->extension() != ".so") return {};
  std::vector<std::string> paths;
  for (const std::string& folder : search.pip_folders)
    paths.push_back(self->parent_path().parent_path() / folder);
  return paths;
}

}  // namespace

Library::Library(const LibrarySearch& search) {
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
  std::vector<std::string> folders = pip_paths(search);
  folders.emplace_back();
  folders.insert(folders.end(), search.extra_folders.begin(), search.extra_folders.end());
  for (const std::string& folder : folders) {
    for (const std::string& name : search.names) {
      if (open(std::filesystem::path(folder) / name, kFlags)) return;
    }
  }
  throw LibraryError(fmt::format("{} was not found ({} can name the file)", fmt::join(search.names, " or "),
                                 search.variable));
}

bool Library::has(const char* function) const { return dlsym(handle_, function) != nullptr; }

void* Library::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr)
    throw LibraryError(fmt::format("{} has no function {}; it may be too old", name_, name));
  return address;
}

std::optional<std::filesystem::path> Library::file_of(const void* address) {
  Dl_info found{};
  if (dladdr(address, &found) == 0 || found.dli_fname == nullptr) return std::nullopt;
  return found.dli_fname;
}

}  // namespace phalanx::core
