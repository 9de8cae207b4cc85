// Programs that find positions, and one that writes to them.
#pragma once

#include <compare>

#include "kernel/ir.hpp"

namespace phalanx::kernel::ordering {

/// The elements of a mask that are counted together.
inline constexpr int kMaskRun = 15 * 256;

/// A group for each run of a mask. It takes the mask and an int64 for each run, and writes its count there.
/// If it `lists`, it reads the scanned counts there, and writes to a third buffer. Parameters: the mask's
/// first position, and its size.
struct MaskVariant {
  bool lists;
  int subgroup_size;

  friend auto operator<=>(const MaskVariant&, const MaskVariant&) = default;
};

/// A thread for each element that is sought. Buffers: the sorted elements, those sought unless they lie in
/// the same allocation, and the results. Parameters: a KeyOrder; the first position and the count of each of
/// the two; the bits of the first count; and 1 to go past equal elements.
struct SearchVariant {
  DType bits;
  bool one_input;

  friend auto operator<=>(const SearchVariant&, const SearchVariant&) = default;
};

/// A thread for each element that is written. Buffers: the target, the positions, and the values. Parameters:
/// the threads; the stride of a position; an offset into each buffer; and from the last axis on, its extent
/// and a stride in each buffer.
struct ScatterVariant {
  DType bits;
  int rank;

  friend auto operator<=>(const ScatterVariant&, const ScatterVariant&) = default;
};

[[nodiscard]] ir::Program program(const MaskVariant& variant);
[[nodiscard]] ir::Program program(const SearchVariant& variant);
[[nodiscard]] ir::Program program(const ScatterVariant& variant);

}  // namespace phalanx::kernel::ordering
