// The order of elements, as unsigned integers that are made from their bits. So one program serves all dtypes
// of a size, and elements are moved without being changed.
#pragma once

#include <cstddef>

#include "core/dtypes.hpp"

namespace phalanx::kernel::ordering {

/// Both zeros have one key. Every NaN has the largest, in either direction.
struct KeyOrder {
  KeyOrder(DType dtype, bool descending);

  template <class Bits>
  [[nodiscard]] Bits key(Bits bits) const {
    const auto magnitude = static_cast<Bits>(bits & ~sign);
    const core::Bits rising = bits == magnitude ? bits + sign : sign - magnitude;
    return static_cast<Bits>(magnitude > largest ? ~core::Bits{0} : rising ^ flip);
  }

  core::Bits sign = 0;  ///< The sign bit of a float.
  core::Bits flip = 0;
  core::Bits largest;  ///< Of the magnitudes that are numbers.
};

/// The unsigned dtype of the same size.
[[nodiscard]] DType bits_of(DType dtype);

}  // namespace phalanx::kernel::ordering
