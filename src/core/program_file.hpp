// Where the running program is.
#pragma once

#include <filesystem>

namespace phalanx::core {

/// With links followed. Empty if the system does not say.
[[nodiscard]] std::filesystem::path program_file();

}  // namespace phalanx::core
