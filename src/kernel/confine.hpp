// Makes a user's kernel fit for a GPU, which checks no bounds and takes each allocation once.
#pragma once

#include <compare>
#include <vector>

#include "kernel/ir.hpp"

namespace phalanx::kernel {

/// Where the arrays of a launch lie.
struct Placement {
  std::vector<int> allocations;  ///< Of each buffer that is passed, numbered as they first appear.
  bool wide = false;             ///< Some position needs more than 31 bits.

  friend auto operator<=>(const Placement&, const Placement&) = default;
};

/// `traced` is as in a Trace. The result has one buffer for each allocation, and the same parameters. It adds
/// each array's first position to its indices. Out of bounds, it skips a write and reads that first position.
[[nodiscard]] ir::Program confine(const ir::Program& traced, const Placement& placement);

}  // namespace phalanx::kernel
