// A device's Ordering, on arrays. Callers have checked shapes, dtypes and devices. Each starts its work at
// once.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include <phalanx/array.hpp>

#include "core/operations.hpp"

namespace phalanx::ops {

/// Running sums or products of `x`, cast to `dtype`, which is not bool.
[[nodiscard]] Array scan(std::string_view op, core::Reduction reduction, const Array& x, std::size_t axis,
                         DType dtype);

struct Sorted {
  Array values;
  std::optional<Array> positions;
};

/// Along the last axis. Throws ValueError if that is too long for the device.
[[nodiscard]] Sorted sort_rows(std::string_view op, const Array& x, bool descending, bool with_positions);

/// The two have one real dtype.
[[nodiscard]] Array search(const Array& sorted, const Array& sought, bool past_equals);

/// The row-major positions of the true elements. It waits for the device.
[[nodiscard]] Array true_positions(const Array& mask);

/// Writes `values` where `take(target, positions, axis)` would read. They have elements, the dtype of
/// `target` and that rank, and broadcast to that shape. The positions are a vector of int64, below the extent
/// of the axis. Negative ones are skipped. Unless they are `distinct`, the last value for a position stays.
/// Neither operand is a view of the array that `target` is one of.
void scatter(const Array& target, std::size_t axis, const Array& positions, const Array& values,
             bool distinct);

/// Evaluates `x`, and throws the IndexError that reading it would.
void verify_indices(const Array& x);

}  // namespace phalanx::ops
