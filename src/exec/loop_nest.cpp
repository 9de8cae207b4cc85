#include "exec/loop_nest.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/shapes.hpp"

namespace phalanx::exec {
namespace {

using core::Affine;
using core::element_count;
using kernel::Group;

/// A row of up to this many columns is quick even if it has the device to itself.
constexpr std::int64_t kShortRow = 1 << 15;
/// The rows that one access to memory covers, where they lie side by side.
constexpr std::int64_t kInterleaved = 32;
/// A reduction of up to this many elements is best done whole by one thread.
constexpr std::int64_t kShortReduction = 64;

/// The extents that a reduction loops over, less those of 1.
Shape reduced_shape(const Node& reduction) {
  const Shape& operand = reduction.inputs()[0].layout.shape;
  Shape shape;
  std::copy_if(operand.begin() + reduction.shape.size(), operand.end(), std::back_inserter(shape),
               [](std::int64_t extent) { return extent > 1; });
  return shape;
}

bool uses_all(const Affine& at, const AxisList& axes) {
  return std::ranges::all_of(axes, [&](std::size_t axis) { return at.stride(axis) != 0; });
}

bool uses_any(const Affine& at, const AxisList& axes) {
  return std::ranges::any_of(axes, [&](std::size_t axis) { return at.stride(axis) != 0; });
}

}  // namespace

LoopNest::LoopNest(const Shape& result, std::int64_t rows_to_fill)
    : result_rank_(result.size()), rows_to_fill_(rows_to_fill) {
  rows_ = add_axes(result, Group::Row);
}

AxisList LoopNest::add_axes(const Shape& shape, Group group) {
  AxisList added;
  for (const std::int64_t extent : shape) {
    if (extent > 1) added.push_back(axes_.size());
    axes_.push_back({extent, group});
    extents_.push_back(extent);
  }
  return added;
}

Shape LoopNest::shape_of(const AxisList& axes) const {
  Shape shape;
  for (const std::size_t axis : axes) shape.push_back(extents_[axis]);
  return shape;
}

bool LoopNest::allows_passes(const AxisList& columns) const {
  std::int64_t rows = 1;
  for (const std::size_t axis : rows_) {
    if (std::ranges::find(columns, axis) == columns.end()) rows *= extents_[axis];
  }
  const std::int64_t length = element_count(shape_of(columns));
  // Along any axis but the last, neighbouring rows share their loads, and so count as one.
  const bool interleaved = !columns.empty() && !rows_.empty() &&
                           (columns.back() < result_rank_ ? rows_.back() > columns.back() : rows_are_closer_);
  if (interleaved && length > kShortRow / kInterleaved && rows * length > kShortRow * 32)
    return rows >= rows_to_fill_ * kInterleaved;
  return length <= kShortRow || rows >= rows_to_fill_;
}

std::optional<AxisList> LoopNest::repeated_axes(const Node& reduction, const Affine& at) const {
  AxisList unused;
  std::ranges::copy_if(rows_, std::back_inserter(unused),
                       [&](std::size_t axis) { return at.stride(axis) == 0; });
  if (shape_of(unused) != reduced_shape(reduction) || !allows_passes(unused)) return std::nullopt;
  return unused;
}

void LoopNest::set_columns(const AxisList& axes) {
  columns_ = axes;
  for (const std::size_t axis : axes) {
    axes_[axis].group = Group::Column;
    std::erase(rows_, axis);
  }
}

std::optional<Group> LoopNest::choose(const Node& reduction, const Affine& at) {
  const Shape shape = reduced_shape(reduction);
  if (columns_.empty()) {
    if (uses_all(at, rows_)) {
      columns_ = add_axes(shape, Group::Column);
    } else if (const auto repeated = repeated_axes(reduction, at)) {
      set_columns(*repeated);
    } else {
      return std::nullopt;
    }
    return Group::Column;
  }
  if (!uses_all(at, rows_) || uses_any(at, inner_)) return std::nullopt;
  if (!uses_any(at, columns_))
    return shape == shape_of(columns_) ? std::optional(Group::Column) : std::nullopt;
  // A long inner loop pays only if it saves storing a broadcast, and there are enough of them to share out.
  const std::int64_t count = element_count(shape);
  const bool suits = count <= kShortReduction || (reduction.expands() && reduction.size >= count);
  if (!uses_all(at, columns_) || !suits) return std::nullopt;
  if (inner_.empty()) inner_ = add_axes(shape, Group::Inner);
  return shape == shape_of(inner_) ? std::optional(Group::Inner) : std::nullopt;
}

std::optional<LoopNest::Placement> LoopNest::place(const Node& reduction, const Affine& at) {
  LoopNest next = *this;
  const std::optional<Group> group = next.choose(reduction, at);
  if (!group) return std::nullopt;
  const AxisList& axes = *group == Group::Column ? next.columns_ : next.inner_;
  const core::Layout reduced = core::Layout::dense(next.shape_of(axes));
  const std::int64_t count = element_count(reduced.shape);
  Affine position{at.offset * count, at.strides};
  for (std::int64_t& stride : position.strides) stride *= count;
  for (std::size_t i = 0; i < axes.size(); ++i) position.set_stride(axes[i], reduced.strides[i]);
  const std::optional<Affine> operand = core::compose(position, next.extents_, reduction.inputs()[0].layout);
  if (!operand) return std::nullopt;
  if (columns_.empty() && !next.rows_.empty()) {
    const std::int64_t row_step = std::abs(operand->stride(next.rows_.back()));
    next.rows_are_closer_ = row_step != 0 && row_step < std::abs(operand->stride(axes.back()));
  }
  *this = std::move(next);
  return Placement{*group, *operand};
}

bool LoopNest::repeats_much(const Affine& at) const {
  constexpr double kManyTimes = 16;
  constexpr double kManyIterations = 1 << 20;
  // A value leaves the loops that it does not vary in, from the inside out.
  AxisList loops = rows_;
  if (columns_.empty() && !loops.empty() && at.stride(loops.back()) == 0) loops.pop_back();
  if (uses_any(at, inner_) || uses_any(at, columns_))
    loops.insert(loops.end(), columns_.begin(), columns_.end());
  if (uses_any(at, inner_)) loops.insert(loops.end(), inner_.begin(), inner_.end());
  double iterations = 1;
  double repeats = 1;
  for (const std::size_t axis : loops) {
    iterations *= static_cast<double>(extents_[axis]);
    if (at.stride(axis) == 0) repeats *= static_cast<double>(extents_[axis]);
  }
  return repeats >= kManyTimes && iterations >= kManyIterations;
}

}  // namespace phalanx::exec
