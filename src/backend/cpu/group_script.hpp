// A program in the kernel IR, made ready for the machine that runs it a group at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backend/cpu/vector_ops.hpp"
#include "kernel/ir.hpp"

namespace phalanx::backend::cpu {

struct GroupScript {
  /// How one instruction runs, and where its result lies.
  struct Step {
    MapLoop map = nullptr;   ///< For a Set, the choice by the mask. For a Loop, the test.
    MapLoop then = nullptr;  ///< The addition of a MultiplyAdd or a Loop.
    std::size_t offset = 0;  ///< In the machine's registers, which results share when they can.
    std::size_t size = 0;    ///< Of one element.
    std::size_t end = 0;     ///< If it opens a block, the position of the End in `order`.
    bool uniform = false;    ///< The same in all threads, so that one chunk holds it.
  };

  explicit GroupScript(kernel::ir::Program source);

  [[nodiscard]] const Step& step(kernel::ir::Id id) const { return steps[static_cast<std::size_t>(id)]; }

  kernel::ir::Program program;
  std::size_t threads;
  std::size_t lanes;                     ///< The threads, rounded up to whole chunks.
  std::vector<Step> steps;               ///< By id.
  std::vector<kernel::ir::Id> prologue;  ///< What is the same in every group, and so runs once.
  std::vector<kernel::ir::Id> order;     ///< The rest.
  std::size_t register_bytes = 0;
  std::size_t depth = 0;  ///< Of the deepest block.
  bool loops = false;
};

}  // namespace phalanx::backend::cpu
