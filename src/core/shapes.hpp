// Checking and combining shapes and axes. `op` names the caller in messages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include <phalanx/shape.hpp>

namespace phalanx::core {

/// The most elements that an array can have, so that its bytes can be counted in 63 bits.
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 59U;

[[nodiscard]] constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
[[nodiscard]] constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return ceil_div(a, b) * b; }

[[nodiscard]] Shape filled(std::size_t rank, std::int64_t value);

/// The entries from `first` up to `last`.
[[nodiscard]] Shape part(const Shape& shape, std::size_t first, std::size_t last);
[[nodiscard]] Shape joined(Shape front, const Shape& back);

/// The elements in a shape that `check_shape` accepts.
[[nodiscard]] inline std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  return count;
}

/// Throws ValueError for a negative extent, too many axes or too many elements.
void check_shape(std::string_view op, const Shape& shape);

/// Throws ShapeMismatch, or LengthMismatch for two vectors.
[[nodiscard]] Shape broadcast(std::string_view op, const Shape& a, const Shape& b);

/// Throws as `broadcast` does unless `from` broadcasts to exactly `to`.
void check_broadcasts_to(std::string_view op, const Shape& from, const Shape& to);

/// Counts a negative axis from the end. Throws AxisError.
[[nodiscard]] std::size_t normalize_axis(std::string_view op, int axis, std::size_t rank);

/// For each axis, whether `axes` has it. Throws AxisError, or ValueError for a repeated one.
[[nodiscard]] std::vector<bool> axis_mask(std::string_view op, const Axes& axes, std::size_t rank);

}  // namespace phalanx::core
