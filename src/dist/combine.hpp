// Reduces arrays that lie in host memory.
#pragma once

#include <cstddef>
#include <span>

#include <phalanx/dist.hpp>

namespace phalanx::dist {

/// A reduction over elements of one dtype. Min and max do not go with a complex one.
struct Combiner {
  Reduction reduction;
  DType dtype;

  /// Sets `total` to `((terms[0] op terms[1]) op ...) op terms.back()`, element by element. Each term is as
  /// long as `total`, does not overlap it, and is aligned for `dtype`. Halves are combined in float32, and
  /// rounded once.
  void operator()(std::span<const std::byte* const> terms, std::span<std::byte> total) const;
};

}  // namespace phalanx::dist
