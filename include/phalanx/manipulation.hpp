// Functions that rearrange arrays. All but `concat` and `stack` give views, which write through.
#pragma once

#include <optional>
#include <vector>

#include <phalanx/array.hpp>

namespace phalanx {

/// One extent may be -1. Copies only when no view can have that shape, unless `copy` says always or never.
[[nodiscard]] Array reshape(const Array& x, const Shape& shape, std::optional<bool> copy = {});
[[nodiscard]] Array permute_dims(const Array& x, const std::vector<int>& axes);
/// Swaps the last two axes.
[[nodiscard]] Array matrix_transpose(const Array& x);
/// A view that repeats elements cannot be written to.
[[nodiscard]] Array broadcast_to(const Array& x, const Shape& shape);
[[nodiscard]] Array expand_dims(const Array& x, const Axes& axes = 0);
/// Without axes, drops every axis of extent 1.
[[nodiscard]] Array squeeze(const Array& x, const Axes& axes = {});
[[nodiscard]] Array flip(const Array& x, const Axes& axes = {});

/// Without an axis, joins the flattened arrays. These two start their work at once.
[[nodiscard]] Array concat(const std::vector<Array>& arrays, std::optional<int> axis = 0);
[[nodiscard]] Array stack(const std::vector<Array>& arrays, int axis = 0);

}  // namespace phalanx
