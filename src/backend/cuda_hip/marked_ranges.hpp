// Notes of when memory was last used, by address.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

namespace phalanx::backend::cuda_hip {

/// Gives ranges of addresses the marks of one MarkedStream. Past a limit it forgets the oldest, and from then
/// on takes every address to have at least their marks.
class MarkedRanges {
 public:
  using Mark = std::uint64_t;
  /// Only its addresses matter. Those of the host and of a device never coincide.
  using Range = std::span<const std::byte>;
  static constexpr std::size_t kMostNotes = 4096;

  /// Takes the place of what was noted there.
  void note(Range range, Mark mark);
  void erase(Range range);
  void clear();

  /// The highest mark in the range, or 0.
  [[nodiscard]] Mark latest(Range range) const;
  /// Whether each of its bytes has a note.
  [[nodiscard]] bool covers(Range range) const;

 private:
  struct Note {
    const std::byte* start;
    Mark mark;
  };

  void forget_older_half();

  std::map<const std::byte*, Note> notes_;  ///< By their ends. None overlap.
  Mark forgotten_ = 0;
};

}  // namespace phalanx::backend::cuda_hip
