// Where the MPI plug-in is kept, and how it is loaded.
#pragma once

#include <filesystem>
#include <optional>

#include "dist/mpi/plugin.hpp"

namespace phalanx::dist::mpi {

inline constexpr const char* kPluginVariable = "PHALANX_MPI_LIBRARY";
inline constexpr const char* kPluginFile = "libphalanx_mpi.so";
/// The folder of a wheel's own programs and libraries, beside its Python package.
inline constexpr const char* kWheelFolder = "phalanx.libs";

/// For the plug-in of a user who cannot write to the installation. Nothing if the user has no home.
[[nodiscard]] std::optional<std::filesystem::path> user_plugin_folder();

/// The variable's plug-in, else the installation's, else the user's. Throws core::LibraryError.
[[nodiscard]] const PhalanxMpiPlugin& find_plugin();

/// Throws core::LibraryError.
[[nodiscard]] const PhalanxMpiPlugin& open_plugin(const std::filesystem::path& file);

}  // namespace phalanx::dist::mpi
