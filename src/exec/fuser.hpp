// Turns as much of the pending graph as is worthwhile into one plan.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "exec/node.hpp"
#include "kernel/plan.hpp"

namespace phalanx::exec {

/// `target = value`, or with indices, `target[indices * index_stride] += value`. All have one shape.
struct Assignment {
  Window target;
  Window value;
  std::optional<Window> indices = std::nullopt;
};

struct Fusion {
  kernel::Plan plan;
  std::vector<NodePtr> bindings;  ///< For each of the plan's. Null stands for the table of index faults.
  std::vector<NodePtr> missing;   ///< Nodes to store first. If there are any, the plan is not to be used.
  std::vector<NodePtr> inlined;
};

struct FusionRules {
  std::function<bool(const Node&)> is_stored;
  const backend::Traits& device;
  std::uint64_t evaluation;  ///< The number of this one.
  std::size_t spare_bytes;   ///< The most to spend on storing a node just so that it is not computed again.
  std::optional<std::size_t>
      most_bytes;  ///< Of all the arrays of one kernel, where not all are on the device.
};

/// A node that is assigned to itself is being evaluated. If it is the only one, it is never missing.
[[nodiscard]] Fusion fuse(std::span<const Assignment> assignments, const FusionRules& rules);

}  // namespace phalanx::exec
