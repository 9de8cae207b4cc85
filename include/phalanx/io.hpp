// Arrays in `.npy` files.
#pragma once

#include <filesystem>
#include <optional>

#include <phalanx/array.hpp>

namespace phalanx {

/// Checks the header and the file's length at once, and returns a pending array: a slice of it reads and
/// holds only its own bytes. Writes to the array never reach the file. Throws FormatError.
[[nodiscard]] Array load(const std::filesystem::path& path, std::optional<Device> device = {});

/// Writes a temporary file and renames it, so a failure leaves any old file whole. Throws IoError, and
/// TypeError for bfloat16, which the format lacks.
void save(const std::filesystem::path& path, const Array& value);

}  // namespace phalanx
