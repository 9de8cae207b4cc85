// Fills several parts of a new array in one kernel, so that what they share is read and computed once.
#pragma once

#include <span>

#include <phalanx/array.hpp>

namespace phalanx::exec {

/// Writes each of `values` to the view at its place in `parts`. The views are disjoint, of one array that is
/// fresh from `allocate`. Each value has the shape of its view.
void fill_parts(std::span<const Array> parts, std::span<const Array> values);

}  // namespace phalanx::exec
