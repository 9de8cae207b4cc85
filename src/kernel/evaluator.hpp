// Computes the values of a plan in the kernel IR, for all the slots of a thread at once.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <vector>

#include "kernel/addressing.hpp"
#include "kernel/philox.hpp"
#include "kernel/reducer.hpp"

namespace phalanx::kernel {

/// The run of columns that a thread's row is working on.
struct Run {
  ir::Id begin = ir::kNone;
  ir::Id end = ir::kNone;
  ir::Id lane_offset = ir::kNone;  ///< From the start of a step to this thread's first column.
};

class Evaluator {
 public:
  Evaluator(const Plan& plan, const Schedule& schedule, const GpuShape& gpu, ir::Builder& builder,
            Addressing& addressing);

  /// Starts a tile, and emits every reduction over its columns. The whole group must run this.
  void begin_tile(std::vector<Slot> rows, const Run& run);

  /// Runs `body` for each step over the columns of the run, with the column slots set.
  void for_columns(const std::function<void()>& body);

  [[nodiscard]] const std::vector<Slot>& slots(Group group) const {
    return slots_[static_cast<std::size_t>(group)];
  }

  /// A value at one of the present slots of each group. Those of groups that it does not vary in are ignored.
  ir::Id value(ValueId id, std::size_t row, std::size_t column = 0, std::size_t inner = 0);

 private:
  /// The scalar arguments of one value.
  struct Arguments {
    ir::Id constant = ir::kNone;
    ir::Id scale = ir::kNone;
    Access access{ir::kNone, {}};
  };
  /// Rows by columns by inner slots, with one entry for a group that the value does not vary in.
  using Tile = std::vector<ir::Id>;

  [[nodiscard]] bool varies(const Value& value, Group group) const;
  [[nodiscard]] std::size_t extent(const Value& value, Group group) const;
  void prepare(ValueId id, Group outside);
  void compute(ValueId id);
  ir::Id compute_at(ValueId id, std::size_t row, std::size_t column, std::size_t inner);
  ir::Id checked_index(ValueId id, ir::Id index);
  /// Runs `body` for each step over a group, and then forgets what varies in it if that was a loop.
  /// If `in_order`, the positions of a thread rise.
  void for_steps(Group group, bool in_order, const std::function<void()>& body);
  void reduce(const std::vector<ValueId>& ids, Group over);
  Partial fold_slots(const Value& reduction, std::size_t row, std::size_t column, Partial so_far);

  const Plan& plan_;
  const Schedule& schedule_;
  ir::Builder& b_;
  Addressing& addressing_;
  Reducer reducer_;
  PhiloxRun philox_{b_};
  std::vector<Arguments> arguments_;
  Run run_;
  bool ended_at_back_ = false;  ///< Of the last pass over the columns.
  std::array<std::vector<Slot>, 3> slots_;
  std::map<ValueId, Tile> tiles_;
};

}  // namespace phalanx::kernel
