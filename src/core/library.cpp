#include "core/library.hpp"

#include <dlfcn.h>

#include <set>
#include <system_error>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/program_file.hpp"
#include "core/settings.hpp"

namespace phalanx::core {
namespace {

namespace fs = std::filesystem;

constexpr int kFlags = RTLD_NOW | RTLD_LOCAL;

/// The folders of packages of the Python installation or environment at `prefix`.
void add_package_folders(const fs::path& prefix, std::vector<fs::path>& folders) {
  std::set<fs::path> versions;
  std::error_code error;
  for (fs::directory_iterator entry(prefix / "lib", error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with("python3")) versions.insert(entry->path());
  }
  for (const fs::path& version : versions) {
    for (const char* name : {"site-packages", "dist-packages"}) folders.push_back(version / name);
  }
}

/// Where pip's packages are: beside this code if it runs as site-packages/phalanx/_core.so, under the prefix
/// of a program in a folder `bin`, and in the active environment.
std::vector<std::string> pip_paths(const LibrarySearch& search) {
  if (search.pip_folders.empty()) return {};
  std::vector<fs::path> roots;
  const auto self = Library::file_of(&kFlags);
  if (self && self->parent_path().filename() == "phalanx" && self->extension() == ".so")
    roots.push_back(self->parent_path().parent_path());
  if (const fs::path folder = program_file().parent_path(); folder.filename() == "bin")
    add_package_folders(folder.parent_path(), roots);
  if (const auto active = environment("VIRTUAL_ENV")) add_package_folders(*active, roots);

  std::vector<std::string> paths;
  for (const fs::path& root : roots) {
    for (const std::string& folder : search.pip_folders) paths.push_back(root / folder);
  }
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
  std::string refusal;
  for (const std::string& folder : folders) {
    for (const std::string& name : search.names) {
      const fs::path path = fs::path(folder) / name;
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
