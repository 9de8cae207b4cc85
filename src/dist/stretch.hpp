// Parts of an array that are given in bytes, whatever its layout.
#pragma once

#include <cstddef>

#include <phalanx/array.hpp>

#include "core/function_ref.hpp"

namespace phalanx::dist {

/// Some of the row-major bytes of an array. Both ends fall between elements.
struct Stretch {
  std::size_t offset = 0;
  std::size_t bytes = 0;

  /// What is left after `skipped` bytes, up to `most`. It may be empty.
  [[nodiscard]] Stretch part(std::size_t skipped, std::size_t most) const;
};

/// Covers `stretch` with at most two views for each axis. `visit` takes each, and the bytes of those before.
/// Flattening `x` instead would copy all of it unless it is contiguous.
void for_each_block(const Array& x, Stretch stretch,
                    core::FunctionRef<void(const Array&, std::size_t)> visit);

}  // namespace phalanx::dist
