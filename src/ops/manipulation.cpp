// Views of an array under other shapes and orders.
#include <phalanx/manipulation.hpp>

#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/errors.hpp>

#include "core/shapes.hpp"
#include "exec/graph.hpp"

namespace phalanx {
namespace {

using core::Layout;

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
  (void)core::axis_mask("permute_dims", axes, rank);
  std::vector<std::size_t> order;
  order.reserve(rank);
  for (const int axis : axes) order.push_back(core::normalize_axis("permute_dims", axis, rank));
  return exec::with_layout(x, exec::layout_of(x).select(order));
}

Array matrix_transpose(const Array& x) {
  if (x.ndim() < 2) {
    throw ValueError(fmt::format("matrix_transpose: shape {} has fewer than two axes", to_string(x.shape())));
  }
  std::vector<int> axes(x.shape().size());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes[axes.size() - 2], axes.back());
  return permute_dims(x, axes);
}

Array broadcast_to(const Array& x, const Shape& shape) {
  core::check_shape("broadcast_to", shape);
  core::check_broadcasts_to("broadcast_to", x.shape(), shape);
  return exec::with_layout(x, exec::layout_of(x).broadcast(shape));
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

}  // namespace phalanx
