// A dense array inside a file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <phalanx/dtype.hpp>

#include "core/file.hpp"
#include "core/layout.hpp"

namespace phalanx::io {

struct FileArray {
  std::shared_ptr<const core::InputFile> file;
  std::int64_t offset;  ///< Of the first element, in bytes.
  DType dtype;
  bool swapped;  ///< The byte order is not this machine's.

  /// Reads the elements at `layout`, whose positions rise in row-major order. Throws FormatError.
  void operator()(const core::Layout& layout, std::span<std::byte> out) const;
};

}  // namespace phalanx::io
