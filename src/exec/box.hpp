// Rectangular, evenly spaced parts of a dense array.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/layout.hpp"

namespace phalanx::exec {

class Box {
 public:
  /// A small box that holds the positions of `layout`, which has elements, in a dense array of `whole`.
  Box(const Shape& whole, const core::Layout& layout);

  /// Its own positions in the whole array.
  [[nodiscard]] core::Layout layout() const;
  /// Where the positions of `layout` are in a dense copy of the box, if it has them all.
  [[nodiscard]] std::optional<core::Layout> locate(const core::Layout& layout) const;

  /// May be true of boxes that only interleave.
  [[nodiscard]] bool meets(const Box& other) const;
  /// Grows to hold `other` too.
  void include(const Box& other);
  /// Grows until its positions are contiguous.
  void fill_gaps();

  friend bool operator==(const Box&, const Box&) = default;

 private:
  struct Side {
    std::int64_t first;
    std::int64_t last;
    std::int64_t step;  ///< 0 if there is one position.

    [[nodiscard]] std::int64_t count() const { return step == 0 ? 1 : ((last - first) / step) + 1; }
    friend bool operator==(const Side&, const Side&) = default;
  };

  void cover(core::Range range);

  Shape whole_;
  std::vector<Side> sides_;
};

}  // namespace phalanx::exec
