// The limits on a kernel with several outputs.
#pragma once

#include "exec/node.hpp"

namespace phalanx::exec {

/// Adds up the work behind the outputs of one kernel. They must outlive it.
class OutputCount {
 public:
  /// Counts `node` as one more output, unless that is too much.
  [[nodiscard]] bool admits(const Node& node) {
    const Weight more = node.weight();
    // One bad index must not spoil the other outputs.
    if (more.may_fault || outputs_.size() == kMostOutputs) return false;
    outputs_.push_back(&node);
    int leaves = leaves_ + more.leaves;
    int operations = operations_ + more.operations;
    const auto fits = [&] { return leaves <= kMostLeaves && operations <= kMostOperations; };
    if (!fits()) {
      // The sums count shared work several times.
      const ExactCount exact(outputs_);
      leaves = exact.leaves;
      operations = exact.operations;
    }
    if (!fits()) {
      outputs_.truncate(outputs_.end() - 1);
      return false;
    }
    leaves_ = leaves;
    operations_ = operations;
    return true;
  }

 private:
  static constexpr std::size_t kMostOutputs = 8;
  static constexpr int kMostLeaves = 20;
  static constexpr int kMostOperations = 160;

  core::SmallVector<const Node*, kMostOutputs> outputs_;
  int leaves_ = 0;
  int operations_ = 0;
};

}  // namespace phalanx::exec
