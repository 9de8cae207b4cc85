// Spares the fuser and the backend their work where the pending graph has a structure that they have seen.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "exec/fuser.hpp"
#include "exec/ready_plan.hpp"

namespace phalanx::exec {

/// A Draft that names each node by its place in a walk of the graph, and so serves all graphs of one
/// structure.
struct Recipe {
  using Place = std::size_t;
  /// The walk begins with a null node, which stands for the table of index faults.
  static constexpr Place kFaults = 0;

  explicit Recipe(Draft draft);

  ReadyPlan ready;
  std::vector<Place> bindings;
  std::vector<Place> missing;
  std::vector<Place> inlined;
  std::vector<std::pair<kernel::ValueId, Place>> constants;
  std::vector<std::int64_t> structure;
};

/// A recipe with the nodes of one graph, which it keeps alive.
struct Fusion {
  using Nodes = core::SmallVector<NodePtr, 32>;

  Fusion(std::shared_ptr<Recipe> recipe, Nodes&& nodes)
      : plan(recipe->ready.plan()), recipe(std::move(recipe)), nodes(std::move(nodes)) {}

  /// If not, some nodes must be stored first, and the plan is not to be used.
  [[nodiscard]] bool is_complete() const { return recipe->missing.empty(); }
  /// Gives those nodes, and lets go of all others.
  [[nodiscard]] NodeList missing() &&;
  /// Gives the plan the constants of this graph. They last until this is called for another with its recipe.
  [[nodiscard]] ReadyPlan& with_constants() const;

  std::reference_wrapper<const kernel::Plan> plan;  ///< Its constants may be those of another graph.
  std::shared_ptr<Recipe> recipe;
  Nodes nodes;
};

/// Holds a few megabytes at most. Its device's lock guards it.
class FusionCache {
 public:
  /// What `fuse` would give.
  [[nodiscard]] Fusion find(std::span<const Assignment> assignments, const FusionRules& rules);

 private:
  /// By the hash of their structure.
  using Recipes = std::unordered_map<std::uint64_t, std::shared_ptr<Recipe>>;

  void remember(std::uint64_t hash, std::shared_ptr<Recipe> recipe);

  // When the recent ones are too many, they take the place of the older ones. One that is used is recent.
  Recipes recent_;
  Recipes older_;
  std::size_t recent_bytes_ = 0;
};

}  // namespace phalanx::exec
