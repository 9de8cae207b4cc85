// Views of an array under other shapes and orders.
#include <phalanx/manipulation.hpp>

#include <algorithm>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/errors.hpp>

#include "core/shapes.hpp"
#include "exec/graph.hpp"

namespace phalanx {
namespace {

using core::Layout;

/// Each view takes host memory, and a broadcast or pending array can be far longer than that allows.
constexpr std::int64_t kMostParts = std::int64_t{1} << 24U;

/// Works out the extent that is given as -1.
Shape complete(const Array& x, const Shape& shape) {
  if (std::ranges::count(shape, -1) > 1) {
    throw ValueError(fmt::format("reshape: only one extent can be -1 in {}", to_string(shape)));
  }
  Shape result = shape;
  auto* unknown = std::ranges::find(result, -1);
  if (unknown != result.end()) *unknown = 1;
  core::check_shape("reshape", result);
  const std::int64_t known = core::element_count(result);
  if (unknown != result.end() && known != 0) *unknown = x.size() / known;
  if (core::element_count(result) != x.size() || (unknown != result.end() && known == 0)) {
    throw ShapeMismatch("reshape", "the shapes have different numbers of elements", x.shape(), shape);
  }
  return result;
}

/// Counted from the start, in the order given. Throws as `axis_mask` does.
std::vector<std::size_t> normalized(std::string_view op, const Axes& axes, std::size_t rank) {
  if (!axes.list()) throw ValueError(fmt::format("{}: name the axes", op));
  (void)core::axis_mask(op, axes, rank);
  std::vector<std::size_t> result;
  for (const int axis : *axes.list()) result.push_back(core::normalize_axis(op, axis, rank));
  return result;
}

}  // namespace

Array reshape(const Array& x, const Shape& shape, std::optional<bool> copy) {
  const Shape target = complete(x, shape);
  if (copy != true) {
    if (target == x.shape()) return x;
    if (const auto layout = exec::layout_of(x).reshaped(target)) return exec::with_layout(x, *layout);
  }
  if (copy == false) {
    throw ValueError(
        fmt::format("reshape: no view of this array has shape {}; allow a copy", to_string(target)));
  }
  return exec::with_layout(phalanx::copy(x), Layout::dense(target));
}

Array permute_dims(const Array& x, const std::vector<int>& axes) {
  const std::size_t rank = x.shape().size();
  if (axes.size() != rank) {
    throw ValueError(fmt::format("permute_dims: {} axes were given for an array with {}", axes.size(), rank));
  }
  return exec::with_layout(x, exec::layout_of(x).select(normalized("permute_dims", axes, rank)));
}

Array moveaxis(const Array& x, const Axes& source, const Axes& destination) {
  const std::size_t rank = x.shape().size();
  const std::vector<std::size_t> from = normalized("moveaxis", source, rank);
  const std::vector<std::size_t> to = normalized("moveaxis", destination, rank);
  if (from.size() != to.size())
    throw ValueError(fmt::format("moveaxis: {} axes were given {} destinations", from.size(), to.size()));
  std::vector<std::size_t> order(rank, rank);
  for (std::size_t i = 0; i < from.size(); ++i) order[to[i]] = from[i];
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(from, axis) == 0) *std::ranges::find(order, rank) = axis;
  }
  return exec::with_layout(x, exec::layout_of(x).select(order));
}

Array matrix_transpose(const Array& x) {
  if (x.ndim() < 2) {
    throw ValueError(fmt::format("matrix_transpose: shape {} has fewer than two axes", to_string(x.shape())));
  }
  return moveaxis(x, -1, -2);
}

Array broadcast_to(const Array& x, const Shape& shape) {
  core::check_shape("broadcast_to", shape);
  core::check_broadcasts_to("broadcast_to", x.shape(), shape);
  return exec::with_layout(x, exec::layout_of(x).broadcast(shape));
}

std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays) {
  Shape shape;
  for (const Array& array : arrays) shape = core::broadcast("broadcast_arrays", shape, array.shape());
  std::vector<Array> views;
  views.reserve(arrays.size());
  for (const Array& array : arrays) views.push_back(broadcast_to(array, shape));
  return views;
}

Array expand_dims(const Array& x, const Axes& axes) {
  const auto& list = axes.list();
  if (!list) throw ValueError("expand_dims: name the axes to add");
  std::vector<Index> subscript;
  for (const bool added : core::axis_mask("expand_dims", axes, x.shape().size() + list->size())) {
    subscript.push_back(added ? Index(newaxis) : Index(Slice{}));
  }
  return x[subscript];
}

Array squeeze(const Array& x, const Axes& axes) {
  const std::vector<bool> mask = core::axis_mask("squeeze", axes, x.shape().size());
  std::vector<std::size_t> kept;
  for (std::size_t axis = 0; axis < mask.size(); ++axis) {
    if (mask[axis] && x.shape()[axis] == 1) continue;
    if (mask[axis] && axes.list()) {
      throw ValueError(
          fmt::format("squeeze: axis {} of shape {} does not have extent 1", axis, to_string(x.shape())));
    }
    kept.push_back(axis);
  }
  return exec::with_layout(x, exec::layout_of(x).select(kept));
}

Array flip(const Array& x, const Axes& axes) {
  std::vector<Index> subscript;
  for (const bool flipped : core::axis_mask("flip", axes, x.shape().size())) {
    subscript.emplace_back(Slice{.step = flipped ? -1 : 1});
  }
  return x[subscript];
}

std::vector<Array> unstack(const Array& x, int axis) {
  const std::int64_t count = x.shape()[core::normalize_axis("unstack", axis, x.shape().size())];
  if (count > kMostParts)
    throw ValueError(fmt::format("unstack: {} parts are more than the limit of 2^24; use slices", count));
  const Array rows = moveaxis(x, axis, 0);
  std::vector<Array> parts;
  parts.reserve(static_cast<std::size_t>(count));
  for (std::int64_t i = 0; i < count; ++i) parts.push_back(rows[i]);
  return parts;
}

}  // namespace phalanx
