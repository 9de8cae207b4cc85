// Arrays in `.npy` and `.safetensors` files.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include <phalanx/array.hpp>

#pragma GCC visibility push(default)
namespace phalanx {

/// Checks the header and the length of an `.npy` file at once, and returns a pending array: a slice of it
/// reads and holds only its own bytes. Writes to the array never reach the file. Throws FormatError.
[[nodiscard]] Array load(const std::filesystem::path& path, std::optional<Device> device = {});

/// Likewise for the arrays of a `.safetensors` file, by name. In Python, `load` does both.
[[nodiscard]] std::map<std::string, Array> load_safetensors(const std::filesystem::path& path,
                                                            std::optional<Device> device = {});

/// Writes `.npy` to a temporary file and renames it, so a failure leaves any old file whole. Throws IoError,
/// and TypeError for bfloat16, which the format lacks.
void save(const std::filesystem::path& path, const Array& value);

/// Likewise for a path that ends in `.safetensors`. That format lacks complex128.
void save(const std::filesystem::path& path, const std::map<std::string, Array>& arrays);

}  // namespace phalanx
#pragma GCC visibility pop
