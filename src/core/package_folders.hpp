// Where pip has put its packages, some of which hold libraries that are loaded at run time.
#pragma once

#include <filesystem>
#include <vector>

namespace phalanx::core {

/// Names the folders from which this process's Python imports. Call it before any library is looked for.
void set_import_folders(std::vector<std::filesystem::path> folders);

/// Best first: the import folders, those in PHALANX_PACKAGE_PATH, those under the prefix of a program in a
/// folder `bin`, and those of the active environment. None is relative, and they need not exist.
[[nodiscard]] std::vector<std::filesystem::path> package_folders();

}  // namespace phalanx::core
