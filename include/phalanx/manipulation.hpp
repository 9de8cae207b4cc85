// Functions that rearrange arrays. Those up to `unstack` give views, which write through.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <phalanx/array.hpp>

#pragma GCC visibility push(default)
namespace phalanx {

/// One extent may be -1. Copies only when no view can have that shape, unless `copy` says always or never.
[[nodiscard]] Array reshape(const Array& x, const Shape& shape, std::optional<bool> copy = {});
[[nodiscard]] Array permute_dims(const Array& x, const std::vector<int>& axes);
/// The other axes keep their order.
[[nodiscard]] Array moveaxis(const Array& x, const Axes& source, const Axes& destination);
/// Swaps the last two axes.
[[nodiscard]] Array matrix_transpose(const Array& x);
/// A view that repeats elements cannot be written to.
[[nodiscard]] Array broadcast_to(const Array& x, const Shape& shape);
[[nodiscard]] std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays);
[[nodiscard]] Array expand_dims(const Array& x, const Axes& axes = 0);
/// Without axes, drops every axis of extent 1.
[[nodiscard]] Array squeeze(const Array& x, const Axes& axes = {});
[[nodiscard]] Array flip(const Array& x, const Axes& axes = {});
/// One array for each position along `axis`, without that axis.
[[nodiscard]] std::vector<Array> unstack(const Array& x, int axis = 0);

/// Repeats the whole array along each axis. The shorter of the shape and `repetitions` gets leading ones.
[[nodiscard]] Array tile(const Array& x, const Shape& repetitions);

/// Without an axis, joins the flattened arrays. This and those below start their work at once.
[[nodiscard]] Array concat(const std::vector<Array>& arrays, std::optional<int> axis = 0);
[[nodiscard]] Array stack(const std::vector<Array>& arrays, int axis = 0);
/// Moves elements to higher positions, and those that pass the end to the start. Without axes, it rolls the
/// flattened array. One shift serves several axes, and the shifts of one axis add up.
[[nodiscard]] Array roll(const Array& x, const Shape& shifts, const Axes& axes = {});
[[nodiscard]] Array roll(const Array& x, std::int64_t shift, const Axes& axes = {});

}  // namespace phalanx
#pragma GCC visibility pop
