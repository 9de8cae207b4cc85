// Which way the interpreter's blocks run through a plan, and how a plan is split to suit that.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "kernel/plan.hpp"

namespace phalanx::backend::cpu {

/// Shorter blocks spend more time in the interpreter than in their loops.
inline constexpr std::int64_t kShort = 32;
inline constexpr std::int64_t kLongestBlock = 2048;
/// The columns in a task, where no reduction ties them together.
inline constexpr std::int64_t kRun = 1 << 14;

struct Direction {
  /// The last column axis, or a row axis.
  std::size_t axis;
  /// If set, `axis` is short, and a block holds it whole several times over, for neighbours along this axis.
  /// It is the last column axis or a row axis too.
  std::optional<std::size_t> layer_axis;
};

[[nodiscard]] Direction choose_direction(const kernel::Plan& plan);

/// The span to split a plan by, or 0. It does not depend on the number of threads, so neither do the results.
[[nodiscard]] std::int64_t choose_span(const kernel::Plan& plan);

}  // namespace phalanx::backend::cpu
