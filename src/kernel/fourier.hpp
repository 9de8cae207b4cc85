// One pass of a Fourier transform in Stockham's order, as a program in the kernel IR.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "kernel/ir.hpp"

namespace phalanx::kernel {

/// A thread keeps this many points in its registers, at most.
inline constexpr int kLargestRadix = 16;
inline constexpr int kFourierThreads = 128;

/// All that a program is compiled for.
struct FourierVariant {
  DType dtype;  ///< Of each part of a complex number.
  int radix;
  DType index = DType::Int32;

  friend auto operator<=>(const FourierVariant&, const FourierVariant&) = default;
};

/// Joins each `radix` transforms of `span` points into one, along the middle axis of (outer, length, inner).
/// Passes whose radices multiply to `length` make up its transform. Sizes count complex numbers.
struct FourierPass {
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
  std::int64_t span;
  std::int64_t offset;  ///< Of the input.
  bool inverse;

  [[nodiscard]] std::int64_t groups(const FourierVariant& variant) const;
  [[nodiscard]] std::vector<core::Bits> parameters(const FourierVariant& variant) const;
};

/// Its buffers are the input, `unit_root(k, length)` for each `k` below `length`, and the output.
[[nodiscard]] ir::Program fourier_program(const FourierVariant& variant);

}  // namespace phalanx::kernel
