// The header of an `.npy` file.
#pragma once

#include <cstdint>
#include <string>

#include <phalanx/dtype.hpp>
#include <phalanx/shape.hpp>

#include "core/file.hpp"

namespace phalanx::io {

struct NpyHeader {
  DType dtype = DType::Bool;
  Shape shape;
  bool fortran_order = false;
  bool swapped = false;          ///< The byte order is not this machine's.
  std::int64_t data_offset = 0;  ///< In bytes.
};

/// Reads versions 1 to 3, and checks that the file is long enough for its data. Throws FormatError.
[[nodiscard]] NpyHeader read_npy_header(const core::InputFile& file);

/// The bytes before the data, in version 1, for row-major data in this machine's byte order.
[[nodiscard]] std::string npy_header(DType dtype, const Shape& shape);

}  // namespace phalanx::io
