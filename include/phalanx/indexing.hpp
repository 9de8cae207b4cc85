// Reading and adding at positions that an array holds. Negative positions count from the end. One that is out
// of range touches no memory, and is an IndexError when the result is read, or at `synchronize`.
#pragma once

#include <optional>

#include <phalanx/array.hpp>

#pragma GCC visibility push(default)
namespace phalanx {

/// The shape of `indices` replaces `axis`. Without an axis, `x` is flattened.
[[nodiscard]] Array take(const Array& x, const Array& indices, std::optional<int> axis = {});

/// For each line along `axis`, the elements at that line's `indices`. The other axes of the two broadcast.
[[nodiscard]] Array take_along_axis(const Array& x, const Array& indices, int axis = -1);

/// Repeats each entry along `axis`, or of the flattened `x`. `repeats` is an integer, or a vector with one
/// for each entry or for all. A vector waits for the device.
[[nodiscard]] Array repeat(const Array& x, const Operand& repeats, std::optional<int> axis = {});

/// A copy of `x` with `values` added at `indices` along `axis`; repeated positions add up. `values`
/// broadcasts to the shape of `take(x, indices, axis)`. On a GPU, float sums may differ in the last bits
/// between runs.
[[nodiscard]] Array scatter_add(const Array& x, const Array& indices, const Operand& values, int axis = 0);

}  // namespace phalanx
#pragma GCC visibility pop
