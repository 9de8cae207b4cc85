// Casting to floats of 16 bits on the way in from a file, so that the file's own form takes no memory.
#pragma once

#include <optional>

#include <phalanx/array.hpp>

namespace phalanx::exec {

/// `x` as `dtype`, if that is such a cast, `x` has not been read yet, and memory is short for it.
[[nodiscard]] std::optional<Array> narrow_read(const Array& x, DType dtype);

}  // namespace phalanx::exec
