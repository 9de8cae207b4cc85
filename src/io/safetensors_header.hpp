// The header of a `.safetensors` file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <phalanx/dtype.hpp>
#include <phalanx/shape.hpp>

#include "core/file.hpp"

namespace phalanx::io {

struct TensorEntry {
  std::string name;
  DType dtype = DType::Bool;
  Shape shape;
  std::int64_t data_offset = 0;  ///< In bytes, from the start of the file.
};

[[nodiscard]] bool has_safetensors_suffix(const std::filesystem::path& path);

/// Checks that the tensors fill the rest of the file exactly, and gives them in its order. Throws
/// FormatError.
[[nodiscard]] std::vector<TensorEntry> read_safetensors_header(const core::InputFile& file);

/// The bytes before the data of `entries`, which follow each other in that order. Their offsets are not read.
/// Throws TypeError for a dtype, and ValueError for names, that the format cannot hold.
[[nodiscard]] std::string safetensors_header(const std::vector<TensorEntry>& entries);

}  // namespace phalanx::io
