// The values that each integer of a program can take, as far as the program alone tells.
#pragma once

#include <vector>

#include "kernel/ir.hpp"

namespace phalanx::kernel::ir {

/// Doubles hold any product of two bounds, and are exact wherever a range is narrower than its dtype's.
struct Range {
  double low = 0;
  double high = 0;
  bool is_index = false;  ///< It comes from an Apply that meets the conditions of an Index.
};

/// By id. The entries of results that are not integers mean nothing.
[[nodiscard]] std::vector<Range> find_ranges(const Program& program);

}  // namespace phalanx::kernel::ir
