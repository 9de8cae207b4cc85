// Adds arrays that lie in host memory.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include <phalanx/dtype.hpp>

namespace phalanx::dist {

/// Sets `total` to `((term(0) + term(1)) + ...) + term(count - 1)`, element by element. Each term is as long
/// as `total`, does not overlap it, and is aligned for `dtype`. Halves are added in float32, and rounded
/// once.
void sum_in_order(DType dtype, int count, const std::function<const std::byte*(int)>& term,
                  std::span<std::byte> total);

}  // namespace phalanx::dist
