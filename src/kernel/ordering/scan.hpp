// Running sums and products. No group waits for another: a long axis is cut into spans, one launch finds the
// total of each, those are scanned, and a last launch starts each span from the total before it. So the order
// of the operations is fixed by the shape.
#pragma once

#include <compare>
#include <cstdint>

#include "kernel/ir.hpp"

namespace phalanx::kernel::ordering {

/// The elements that a thread of a column loads at once.
inline constexpr int kColumnBatch = 8;

struct ScanVariant {
  /// Each takes the buffers `x` and `out`, and `x`'s first position as its first parameter. The last two also
  /// take a buffer of the scanned totals.
  enum class Step : std::uint8_t {
    /// A group for some whole rows. Parameters: the elements in all, in a row, and for a group.
    ShortRows,
    /// A group for each span of a row but the last. Parameters: the row's length, the span's, which is a
    /// multiple of a tile, and the spans in a row that this launch takes.
    RowTotals,
    /// A thread for each span of a column but the last. Parameters: as above with spans of whole batches, and
    /// then the stride of the axis, and the threads.
    ColumnTotals,
    Rows,
    Columns,
  };

  Step step;
  core::Reduction reduction;
  DType from;  ///< Elements are cast to `to`, and then widened. Totals stay so.
  DType to;
  int parts;  ///< 2 for complex numbers, whose positions count pairs.
  int subgroup_size;

  /// The elements of a row that a thread takes at once.
  [[nodiscard]] int items() const {
    return (16 * 4 / (parts * static_cast<int>(itemsize(core::widened(to))))) - 1;
  }

  friend auto operator<=>(const ScanVariant&, const ScanVariant&) = default;
};

[[nodiscard]] ir::Program program(const ScanVariant& variant);

}  // namespace phalanx::kernel::ordering
