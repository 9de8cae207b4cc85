// A planner that goes through the steps of an evaluation, and takes none.
#pragma once

#include <unordered_set>

#include "exec/planner.hpp"

namespace phalanx::exec {

class DryRun : public Planner {
 protected:
  using Planner::Planner;

  /// From now on the node counts as stored.
  void pretend_stored(const Node& node) { planned_.insert(&node); }

 private:
  [[nodiscard]] bool is_stored(const Node& node) const final {
    return !node.is_pending() || planned_.contains(&node);
  }

  std::unordered_set<const Node*> planned_;
};

}  // namespace phalanx::exec
