// The axes of a plan while it is being fused, and the rules for which reductions they can take.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "exec/node.hpp"
#include "kernel/plan.hpp"

namespace phalanx::exec {

using AxisList = std::vector<std::size_t>;

/// Starts with the axes of the result, all as rows. The first reduction decides the columns: either new axes,
/// or those of the result along which its value is repeated. No reduction is ever computed twice for one
/// value.
class LoopNest {
 public:
  LoopNest(const Shape& result, std::int64_t rows_to_fill);

  [[nodiscard]] const std::vector<kernel::Axis>& axes() const { return axes_; }
  [[nodiscard]] const Shape& extents() const { return extents_; }

  /// The axes of the result along which `reduction`, read at `at`, is repeated, if it could loop over just
  /// those.
  [[nodiscard]] std::optional<AxisList> repeated_axes(const Node& reduction, const core::Affine& at) const;
  [[nodiscard]] bool columns_are_new() const { return !columns_.empty() && columns_[0] >= result_rank_; }
  void set_columns(const AxisList& axes);

  struct Placement {
    kernel::Group group;
    core::Affine operand;  ///< Where the reduction's operand is read.
  };
  /// Finds or adds the axes for a reduction that is read at `at`. If there are none, changes nothing.
  [[nodiscard]] std::optional<Placement> place(const Node& reduction, const core::Affine& at);

  /// Whether rows may make several passes. Otherwise they would be too few and too long to share among
  /// threads.
  [[nodiscard]] bool allows_passes() const { return allows_passes(columns_); }

  /// Whether a value that is read at `at` would be computed many times over, in a loop where that matters.
  [[nodiscard]] bool repeats_much(const core::Affine& at) const;

 private:
  [[nodiscard]] bool allows_passes(const AxisList& columns) const;
  [[nodiscard]] Shape shape_of(const AxisList& axes) const;
  AxisList add_axes(const Shape& shape, kernel::Group group);
  [[nodiscard]] std::optional<kernel::Group> choose(const Node& reduction, const core::Affine& at);

  std::vector<kernel::Axis> axes_;
  Shape extents_;
  std::size_t result_rank_;
  std::int64_t rows_to_fill_;
  bool rows_are_closer_ = false;  ///< Than the columns, in the operand of the first reduction.
  // Axes of extent 1 are in none of these.
  AxisList rows_;
  AxisList columns_;
  AxisList inner_;
};

}  // namespace phalanx::exec
