// A stable sort within one group, four bits at a time. Each thread counts its own digits, and one scan of all
// the counts gives the ranks. That takes no vote among lanes, so it costs the same for subgroups of any size.
#pragma once

#include "kernel/ordering/group_scan.hpp"

namespace phalanx::kernel::ordering {

/// It moves only tags: 16 bits to sort by, above the slot that the element came from.
class TileRanker {
 public:
  static constexpr int kDigitBits = 4;
  static constexpr int kTagBits = 16;
  /// A word holds the counts of two digits. One more word makes the number for each thread odd.
  static constexpr int kCounterWords = (1 << (kDigitBits - 1)) + 1;

  TileRanker(Frame& frame, int items, int subgroup_size)
      : scan(frame, Totals(frame, core::Reduction::Sum, DType::UInt32), subgroup_size),
        tags(frame.shared(DType::UInt32, items * kThreads)),
        frame_(frame),
        items_(items),
        counters_(frame.shared(DType::UInt32, kCounterWords * kThreads)) {}

  [[nodiscard]] static Term tag(Term bits, Term slot) {
    return (bits.cast(DType::UInt32) << kTagBits) | slot.cast(DType::UInt32);
  }
  [[nodiscard]] static Term bits(Term tag) { return (tag >> kTagBits).cast(DType::Int32); }
  [[nodiscard]] static Term slot(Term tag) { return (tag & ((1 << kTagBits) - 1)).cast(DType::Int32); }

  /// Sorts the tags by their lowest `digits` digits. Each thread must see those in its blocked slots, and
  /// afterwards sees all.
  void sort(Term digits) const;

  const GroupScan scan;  ///< Of uint32. It may be used before `sort`.
  const int tags;

 private:
  void sort_by(Term shift) const;

  Frame& frame_;
  int items_;
  int counters_;
};

}  // namespace phalanx::kernel::ordering
