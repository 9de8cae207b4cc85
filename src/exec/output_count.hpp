// The limits on a kernel with several outputs.
#pragma once

#include "exec/node.hpp"

namespace phalanx::exec {

/// Adds up the work behind the outputs of one kernel.
class OutputCount {
 public:
  /// Counts `node` as one more output, unless that is too much.
  [[nodiscard]] bool admits(const Node& node) {
    const Weight more = node.weight();
    // One bad index must not spoil the other outputs.
    if (more.may_fault || outputs_ == kMostOutputs || leaves_ + more.leaves > kMostLeaves ||
        operations_ + more.operations > kMostOperations)
      return false;
    ++outputs_;
    leaves_ += more.leaves;
    operations_ += more.operations;
    return true;
  }

 private:
  static constexpr int kMostOutputs = 8;
  static constexpr int kMostLeaves = 20;
  static constexpr int kMostOperations = 160;

  int outputs_ = 0;
  int leaves_ = 0;
  int operations_ = 0;
};

}  // namespace phalanx::exec
