// Sorting, searching, sets and running totals. These start their work at once, and give the same bits on
// every run. Positions and counts are int64.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <phalanx/array.hpp>

#pragma GCC visibility push(default)
namespace phalanx {

/// Only a vector can do without an axis. The dtype is as for `sum`. `include_initial` puts a 0 first.
[[nodiscard]] Array cumulative_sum(const Array& x, std::optional<int> axis = {},
                                   std::optional<DType> dtype = {}, bool include_initial = false);
[[nodiscard]] Array cumulative_prod(const Array& x, std::optional<int> axis = {},
                                    std::optional<DType> dtype = {}, bool include_initial = false);

/// NaN comes last in either direction. Equal elements, such as 0 and -0, keep their order even if not
/// `stable`. Complex numbers go by their real parts, and then by their imaginary ones.
[[nodiscard]] Array sort(const Array& x, int axis = -1, bool descending = false, bool stable = true);
[[nodiscard]] Array argsort(const Array& x, int axis = -1, bool descending = false, bool stable = true);

/// Whether a value goes before or after those that equal it.
enum class Side : std::uint8_t { Left, Right };

/// Where each of `x2` would go in the vector `x1`, which is sorted, or would be in the order of `sorter`.
[[nodiscard]] Array searchsorted(const Array& x1, const Operand& x2, Side side = Side::Left,
                                 const std::optional<Array>& sorter = {});

/// Whether each of `x1` equals one of `x2`. At least one is an array.
[[nodiscard]] Array isin(const Operand& x1, const Operand& x2, bool invert = false);

// The shapes of the following depend on the values, so they wait for the device.

/// For each axis, the coordinates of the elements that are not zero, in row-major order.
[[nodiscard]] std::vector<Array> nonzero(const Array& x);

struct UniqueAllResult {
  Array values;
  Array indices;          ///< Where each value first is in the flattened array.
  Array inverse_indices;  ///< For each element, where it is in `values`.
  Array counts;
};

struct UniqueCountsResult {
  Array values;
  Array counts;
};

struct UniqueInverseResult {
  Array values;
  Array inverse_indices;
};

/// The distinct elements, sorted. Each NaN is distinct, and the two zeros are not.
[[nodiscard]] Array unique_values(const Array& x);
[[nodiscard]] UniqueAllResult unique_all(const Array& x);
[[nodiscard]] UniqueCountsResult unique_counts(const Array& x);
[[nodiscard]] UniqueInverseResult unique_inverse(const Array& x);

}  // namespace phalanx
#pragma GCC visibility pop
