// The checks that traced kernels and vendors' kernels share. `name` is the kernel's.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <phalanx/kernel_extent.hpp>

#include "exec/launch.hpp"

namespace phalanx::ops {

/// The most threads along an axis of a grid, and the most groups in all.
inline constexpr std::int64_t kMostInGrid = (std::int64_t{1} << 31U) - 1;

/// Throws ValueError unless `name` is an identifier.
[[nodiscard]] std::string checked_name(std::string_view name);

[[nodiscard]] std::string to_text(const kernels::Extent& extent);

/// Throws ValueError unless each length is from `least` to kMostInGrid.
[[nodiscard]] std::array<std::int64_t, 3> checked_lengths(const std::string& name, std::string_view what,
                                                          const kernels::Extent& extent, std::int64_t least);

/// The product of `lengths`, or kMostInGrid + 1 if it is larger.
[[nodiscard]] std::int64_t volume(const std::array<std::int64_t, 3>& lengths);

/// The one device of `operands`. Throws DeviceMismatch, or TypeError if there are none.
[[nodiscard]] exec::Context& common_context(const std::string& name,
                                            std::span<const exec::LaunchOperand> operands);

/// Argument `position` as an element of `dtype`. Throws TypeError if it is of a higher kind, and
/// OverflowError.
[[nodiscard]] core::Bits encode_argument(const std::string& name, std::size_t position, Scalar number,
                                         DType dtype);

}  // namespace phalanx::ops
