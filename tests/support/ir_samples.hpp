// Programs in the kernel IR that between them have every instruction, and every operation on every dtype.
#pragma once

#include <cstdint>
#include <vector>

#include "kernel/ir.hpp"
#include "support/ir_machine.hpp"

namespace phalanx::testing {

/// It takes one buffer of each dtype, in the order of DType, and no parameter. Its results do not depend on
/// the order in which threads run.
struct IrSample {
  static constexpr std::int64_t kGroups = 2;

  kernel::ir::Program program;
  std::vector<Memory> buffers;  ///< They begin with awkward values, and have room for the results.
  bool exact = true;            ///< If not, devices may round its results differently.
};

[[nodiscard]] std::vector<IrSample> ir_samples();

}  // namespace phalanx::testing
