// The ways to compute a transform. None scales it, and each gives a new array.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <phalanx/array.hpp>

#include "backend/fft.hpp"

namespace phalanx::ops {

using TransformKind = backend::Transform::Kind;

/// Whether every device takes this length, given the memory.
[[nodiscard]] bool can_transform(std::int64_t n);

/// Transforms `x` over `axes`, by whichever of the others can. `x` has elements, and is complex, or for
/// FromReal a float of 32 or 64 bits. `lengths` has the points for each axis. The real axis comes last, and
/// for ToReal alone, which may also overwrite `x`, and needs real terms where backend::Transform does.
[[nodiscard]] Array transform(TransformKind kind, const Array& x, const std::vector<int>& axes,
                              const Shape& lengths);

/// Likewise, with the device's library, or nothing if it does not take it. Each length is at least 2.
[[nodiscard]] std::optional<Array> library_transform(TransformKind kind, const Array& x,
                                                     const std::vector<int>& axes, const Shape& lengths);

// These two transform the middle axis of three, of a complex array. It has at least 2 points.

/// With the portable kernel, which must have radices for the length.
[[nodiscard]] Array stockham_transform(const Array& x, bool inverse);
/// As a convolution, which is computed at a length that suits.
[[nodiscard]] Array bluestein_transform(const Array& x, bool inverse);

/// exp(-2 pi i k / n) in the complex `dtype`, for each int64 of `k` from 0 to `n`.
[[nodiscard]] Array unit_roots(const Array& k, std::int64_t n, DType dtype);

}  // namespace phalanx::ops
