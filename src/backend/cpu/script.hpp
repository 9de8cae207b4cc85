// A plan, arranged for the interpreter: which axis its blocks run along, and what to compute in which loop.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backend/cpu/widening.hpp"
#include "kernel/plan.hpp"

namespace phalanx::backend::cpu {

using kernel::Group;
using kernel::ValueId;

/// How one value is computed.
struct Step {
  std::size_t size = 0;  ///< Of an element.
  bool varies = false;   ///< It differs along the block. If not, it is one element, repeated to fill a chunk.
  Map map;               ///< The operation, or what joins a reduction's elements.
  FoldLoop fold = nullptr;
  ContestLoop contest = nullptr;
  std::size_t scratch = 0;    ///< Where its block lies. A reduction has its state in front of it.
  std::vector<ValueId> body;  ///< What a reduction over the inner axes computes in its loop.

  /// If set, the value has room for all iterations of this group, and is computed only the first time round.
  bool kept = false;
  Group kept_over = Group::Column;
};

/// One loop over the columns.
struct Pass {
  std::vector<ValueId> before;      ///< Values of the row that become known.
  std::vector<ValueId> body;        ///< Values of each column.
  std::vector<ValueId> reused;      ///< Kept values that an earlier pass computed.
  std::vector<ValueId> reductions;  ///< Empty in the last pass, which stores.
};

struct Script {
  explicit Script(const kernel::Plan& plan);

  const kernel::Plan& plan;
  /// Blocks run along a row axis, and columns go one by one. If not, they run along the last column axis.
  bool across_rows = false;
  std::size_t axis = 0;
  std::int64_t block = 0;  ///< The most elements in a block. A multiple of the chunk.

  std::vector<Step> steps;  ///< For each value.
  std::vector<ValueId> constants;
  std::vector<Pass> passes;
  std::size_t scratch_bytes = 0;

  /// A task is a row or a block of rows, by a run of columns. Tasks are independent.
  std::int64_t span = 0;
  std::int64_t runs = 0;
  std::int64_t tasks = 0;
  std::int64_t task_cost = 0;
};

/// The span to split a plan by, or 0. It does not depend on the number of threads, so neither do the results.
[[nodiscard]] std::int64_t choose_span(const kernel::Plan& plan);

}  // namespace phalanx::backend::cpu
