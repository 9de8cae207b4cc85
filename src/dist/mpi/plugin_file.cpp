#include "dist/mpi/plugin_file.hpp"

#include "core/library.hpp"
#include "core/program_file.hpp"
#include "core/settings.hpp"

namespace phalanx::dist::mpi {
namespace {

const PhalanxMpiPlugin& plugin_in(const core::Library& library) {
  decltype(&phalanx_mpi_plugin_1) entry = nullptr;
  library.bind(entry, "phalanx_mpi_plugin_1");
  return *entry();
}

}  // namespace

std::optional<std::filesystem::path> user_plugin_folder() {
  if (const auto data = core::path_setting("XDG_DATA_HOME"); data && data->is_absolute())
    return *data / "phalanx";
  if (const auto home = core::environment("HOME"))
    return std::filesystem::path(*home) / ".local/share/phalanx";
  return std::nullopt;
}

const PhalanxMpiPlugin& find_plugin() {
  const std::filesystem::path beside = core::program_file().parent_path();
  // CMake's build has it in the Python package, and beside the programs.
  core::LibrarySearch search{
      kPluginVariable, {kPluginFile}, {"phalanx", kWheelFolder}, {beside, beside.parent_path() / "lib"}};
  // An installation has it beside the shared library.
  if (const auto library = core::Library::file_of(kPluginFile); library && library->is_absolute())
    search.extra_folders.push_back(library->parent_path());
  if (const auto own = user_plugin_folder()) search.extra_folders.push_back(*own);
  return plugin_in(core::Library(search));
}

const PhalanxMpiPlugin& open_plugin(const std::filesystem::path& file) {
  return plugin_in(core::Library::at(file));
}

}  // namespace phalanx::dist::mpi
