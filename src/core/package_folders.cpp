#include "core/package_folders.hpp"

#include <set>
#include <sstream>
#include <string>
#include <system_error>
#include <utility>

#include "core/program_file.hpp"
#include "core/settings.hpp"

namespace phalanx::core {
namespace {

/// Never destroyed, since a thread may load a library while the process exits.
std::vector<std::filesystem::path>& import_folders() {
  static auto* const folders = new std::vector<std::filesystem::path>;
  return *folders;
}

/// `prefix` is that of a Python installation or environment.
void add_folders_under(const std::filesystem::path& prefix, std::vector<std::filesystem::path>& folders) {
  std::set<std::filesystem::path> versions;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(prefix / "lib", error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with("python3")) versions.insert(entry->path());
  }
  for (const std::filesystem::path& version : versions) {
    for (const char* name : {"site-packages", "dist-packages"}) folders.push_back(version / name);
  }
}

}  // namespace

void set_import_folders(std::vector<std::filesystem::path> folders) { import_folders() = std::move(folders); }

std::vector<std::filesystem::path> package_folders() {
  std::vector<std::filesystem::path> folders = import_folders();
  std::istringstream listed(environment("PHALANX_PACKAGE_PATH").value_or(""));
  for (std::string folder; std::getline(listed, folder, ':');) folders.emplace_back(folder);
  if (const std::filesystem::path folder = program_file().parent_path(); folder.filename() == "bin")
    add_folders_under(folder.parent_path(), folders);
  if (const auto active = environment("VIRTUAL_ENV")) add_folders_under(*active, folders);
  // Code must not come from whichever folder the program happens to be in.
  std::erase_if(folders, [](const std::filesystem::path& folder) { return folder.is_relative(); });
  return folders;
}

}  // namespace phalanx::core
