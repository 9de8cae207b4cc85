// Stable sorts of rows. A row that fits a group is sorted in one launch. A longer one takes a pass for each
// byte of its keys: count the digits of each tile, scan the counts, and spread each tile to its places.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

#include "kernel/ir.hpp"

namespace phalanx::kernel::ordering {

struct SortVariant {
  /// Each takes the buffer `x`, and but for Count, the sorted values and the positions that it writes and
  /// reads. The first parameters are `x`'s first position, a KeyOrder, and the length of a row.
  enum class Step : std::uint8_t {
    /// A thread for each element, which compares it with its whole row. Parameters: the elements in all, and
    /// for a group.
    Compare,
    /// A group for the whole rows that fit a tile. Parameters: as above, and the bits that number those rows.
    Tile,
    /// A group for each tile of a row, which writes a uint32 for each value of a byte. Parameters: the tiles
    /// in a row, and the byte's shift.
    Count,
    /// Likewise. Its last buffer has the counts, scanned over the tiles of each row.
    Spread,
  };
  /// Which positions are written. Between passes they are uint32.
  enum class Positions : std::uint8_t { None, Passing, Final };

  Step step;
  DType bits;
  int items;  ///< Of a tile, for each thread.
  int subgroup_size;
  Positions writes = Positions::None;
  bool reads_positions = false;  ///< If not, an element's position is where it is.

  friend auto operator<=>(const SortVariant&, const SortVariant&) = default;
};

/// The most items for a device with so much shared memory.
[[nodiscard]] int sort_items(DType bits, std::size_t shared_bytes);

[[nodiscard]] ir::Program program(const SortVariant& variant);

}  // namespace phalanx::kernel::ordering
