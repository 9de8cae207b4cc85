// Where the values of a script lie, and which memory is fetched ahead of them.
#pragma once

#include <cstddef>
#include <vector>

#include "backend/cpu/script.hpp"

namespace phalanx::backend::cpu {

inline std::size_t index_of(kernel::ValueId id) { return static_cast<std::size_t>(id); }

/// Values whose lives do not overlap share a block, so that long formulas stay in the first cache.
struct SharedBlocks {
  static constexpr std::size_t kOwn = ~std::size_t{0};

  /// The script's steps must be described.
  explicit SharedBlocks(const Script& script);

  /// For each value, `kOwn` or where its block starts. Here and below, as if blocks had one element.
  std::vector<std::size_t> starts;
  std::size_t shared_bytes = 0;
  std::size_t own_bytes = 0;
};

// These need the passes.
void place_results(Script& script);
void lay_out_scratch(Script& script, const SharedBlocks& blocks);
void choose_prefetches(Script& script);

}  // namespace phalanx::backend::cpu
