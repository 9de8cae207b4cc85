// Turns as much of the pending graph as is worthwhile into one plan.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>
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

struct Draft {
  kernel::Plan plan;
  std::vector<NodePtr> bindings;  ///< For each of the plan's. Null stands for the table of index faults.
  std::vector<NodePtr> missing;   ///< Nodes to store first. If there are any, the plan is not to be used.
  std::vector<NodePtr> inlined;
  std::vector<std::pair<kernel::ValueId, const Node*>> constants;  ///< They take the `bits` of their nodes.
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
/// Results are cached, so they may depend only on what `Structure` in fusion_cache.cpp writes down.
[[nodiscard]] Draft fuse(std::span<const Assignment> assignments, const FusionRules& rules);

/// Whether earlier evaluations have computed a pending node so often that it should now be stored.
[[nodiscard]] bool keeps_being_needed(const Node& node, const FusionRules& rules);

}  // namespace phalanx::exec
