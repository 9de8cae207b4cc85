// The index arithmetic of a lowered plan.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "kernel/builder.hpp"
#include "kernel/lower.hpp"

namespace phalanx::kernel {

/// One iteration of a group of axes that a thread works on.
struct Slot {
  std::vector<ir::Id> coordinates;  ///< Of the first slot in its run of neighbours. Always in range.
  int neighbour = 0;                ///< Its place in that run.
  ir::Id position = ir::kNone;      ///< Its row-major number in the group.
  ir::Id valid = ir::kNone;         ///< False where the slot only repeats another. None if always true.
};

/// A slot of each group, in the order of the enumeration. Null for a group that is not being looped over.
using Point = std::array<const Slot*, 3>;

/// What a kernel is compiled to know about a stride.
enum class StrideClass : char { Zero, One, Other };
[[nodiscard]] StrideClass classify(const Plan& plan, const core::Affine& at, std::size_t axis);

/// The group along which an access moves several elements at once, if any.
[[nodiscard]] std::optional<Group> wide_group(const Plan& plan, const Schedule& schedule, const Value& load);
[[nodiscard]] std::optional<Group> wide_group(const Plan& plan, const Schedule& schedule, const Store& store);

/// An Affine in the kernel's terms.
struct Access {
  ir::Id offset;
  std::vector<ir::Id> strides;
};

/// A positive number that indices are divided by.
struct Divisor {
  ir::Id value = ir::kNone;
  ir::Id multiplier = ir::kNone;  ///< With `shift`, its reciprocal. None if the kernel divides.
  ir::Id shift = ir::kNone;
};

struct Division {
  ir::Id quotient;
  ir::Id remainder;
};

class Addressing {
 public:
  Addressing(const Plan& plan, const Schedule& schedule, ir::Builder& builder);

  [[nodiscard]] DType index_type() const { return index_type_; }
  ir::Id number(std::int64_t value) { return b_.integer(index_type_, value); }

  /// A new scalar argument.
  ir::Id argument(DType dtype, Argument value);
  using IndexArgument = std::function<std::int64_t(const Plan&, const Geometry&)>;
  ir::Id index_argument(IndexArgument value);
  Divisor divisor(const IndexArgument& value);
  Division divide(ir::Id index, const Divisor& by);
  /// The iterations in a group.
  [[nodiscard]] ir::Id count(Group group) const { return counts_[static_cast<std::size_t>(group)]; }
  /// `select` finds the map in any plan that has this one's key.
  Access access(const std::function<const core::Affine&(const Plan&)>& select);

  /// The slots of a thread whose runs start at `first`, `step` apart. With an `end`, those past it are
  /// invalid.
  std::vector<Slot> slots(Group group, ir::Id first, int step, ir::Id end);
  /// Those of the step over the columns from `start`. Any outside of `start` to `end` are invalid.
  std::vector<Slot> column_slots(ir::Id start, ir::Id lane_offset, ir::Id end);

  /// The position of `access` at `point`, or for the group `whole`, of the first of its neighbours.
  ir::Id address(const Access& access, const Point& point, std::optional<Group> whole = {});

  [[nodiscard]] std::vector<Argument> take_arguments() { return std::move(arguments_); }

 private:
  const Plan& plan_;
  const Schedule& schedule_;
  ir::Builder& b_;
  DType index_type_;
  std::vector<Argument> arguments_;
  std::array<ir::Id, 3> counts_{};
  std::map<std::size_t, Divisor> extents_;  ///< Of the axes that are not the first of their group.
};

}  // namespace phalanx::kernel
