#include "ops/positions.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/eval.hpp>
#include <phalanx/indexing.hpp>
#include <phalanx/manipulation.hpp>

#include "core/shapes.hpp"
#include "exec/graph.hpp"
#include "exec/recording.hpp"
#include "exec/view.hpp"
#include "ops/ordering/primitives.hpp"

namespace phalanx::ops {
namespace {

Shape inserted(const Shape& shape, std::size_t axis, const Shape& more) {
  return core::joined(core::joined(core::part(shape, 0, axis), more), core::part(shape, axis, shape.size()));
}

Shape shape_of_indices(std::string_view op, const std::vector<Indexed>& indexed) {
  Shape shape;
  for (const Indexed& one : indexed) {
    try {
      shape = core::broadcast(op, shape, one.positions.shape());
    } catch (const ShapeMismatch&) {
      throw IndexError(fmt::format("{}: index arrays of shapes {} and {} do not broadcast", op,
                                   to_string(shape), to_string(one.positions.shape())));
    }
  }
  return shape;
}

/// Whether `values` can be written from where they are. A large part of a pending array is then computed with
/// the rest, which is likely to be needed too.
bool needs_no_copy(const Array& target, const Array& values) {
  const exec::Node* node = exec::view_of(values).own_node();
  return node != nullptr && node != exec::view_of(target).own_node() && values.size() >= node->size / 4;
}

}  // namespace

Shape taken_shape(std::string_view op, const Shape& shape, std::size_t axis, const Array& positions) {
  Shape result = core::joined(core::joined(core::part(shape, 0, axis), positions.shape()),
                              core::part(shape, axis + 1, shape.size()));
  core::check_shape(op, result);
  return result;
}

Shape Located::shape(std::string_view op) const {
  return taken_shape(op, table.shape(), axis, along.positions);
}

Array Located::read(std::string_view op) const {
  // No kernel will look at the positions.
  if (core::element_count(shape(op)) == 0) verify_indices(checked(along));
  return take(table, along.positions, static_cast<int>(axis));
}

void Located::write(const Array& values, bool distinct) const {
  const Array source = needs_no_copy(table, values) ? values : copy(values);
  eval(source);
  const auto check = [&] { return reshape(checked(along), {along.positions.size()}); };
  const auto put = [&](const Array& positions) { scatter(table, axis, positions, source, distinct); };
  if (exec::Recording* recording = exec::Recording::current())
    return recording->guard_scatter(table, along.positions, along.extent, check, put);
  const Array positions = check();
  verify_indices(positions);
  verify_indices(source);
  put(positions);
}

Located locate(std::string_view op, const Array& x, const core::Layout& rest, std::size_t axis,
               const std::vector<Indexed>& indexed) {
  const auto located = [&](const Indexed& along, std::int64_t moved) {
    const core::Layout layout{rest.offset + moved, inserted(rest.shape, axis, {along.extent}),
                              inserted(rest.strides, axis, {along.stride})};
    return Located{exec::with_layout(x, layout), axis, along};
  };
  const Shape shape = shape_of_indices(op, indexed);
  if (core::element_count(shape) == 0)
    return located({zeros(shape, DType::Int64, x.device()), 0, 0, true}, 0);
  if (std::ranges::count(indexed, 0, &Indexed::extent) > 0)
    throw IndexError(fmt::format("{}: no index is in range for an axis of extent 0 in shape {}", op,
                                 to_string(x.shape())));
  if (indexed.size() == 1) return located(indexed[0], 0);

  core::Layout axes;
  for (const Indexed& one : indexed) axes.add_axis(one.extent, one.extent == 1 ? 0 : one.stride);
  std::int64_t step = 0;
  for (const std::int64_t stride : axes.strides) step = std::gcd(step, stride);
  const std::int64_t unit = std::max<std::int64_t>(step, 1);
  const core::Range range = axes.range();
  Operand positions = -range.first / unit;
  for (std::size_t i = 0; i < indexed.size(); ++i)
    positions = positions + (checked(indexed[i]) * (axes.strides[i] / unit));
  return located({*positions.array(), ((range.last - range.first) / unit) + 1, unit, true}, range.first);
}

Array checked(const Indexed& indexed) {
  if (indexed.in_range) return indexed.positions;
  return take(exec::iota(indexed.positions.device(), indexed.extent), indexed.positions, 0);
}

std::vector<Array> unravel(const Array& positions, const Shape& shape) {
  const Shape strides = core::Layout::dense(shape).strides;
  std::vector<Array> coordinates;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Array whole = axis + 1 == shape.size() ? positions : floor_divide(positions, strides[axis]);
    coordinates.push_back(axis == 0 ? whole : whole % shape[axis]);
  }
  return coordinates;
}

}  // namespace phalanx::ops
