// The arrays of work that is no plan, such as a user's kernel or a replay. The caller holds the device's
// lock.
#pragma once

#include <span>
#include <vector>

#include <phalanx/array.hpp>

#include "exec/node.hpp"

namespace phalanx::exec {

struct LaunchOperand {
  const Array* array;
  bool written;           ///< If so, it repeats no position.
  bool shielded = false;  ///< Not to be written, by a kernel that cannot be held to that. It gets a copy.
};

/// Where the elements of each are now.
[[nodiscard]] std::vector<Window> resolve_together(std::span<const LaunchOperand> operands);

/// False only if the two have no element in common.
[[nodiscard]] bool may_overlap(const Window& one, const Window& other);

}  // namespace phalanx::exec
