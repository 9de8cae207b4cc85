// Running a user's kernel on arrays, in order with all other work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include <phalanx/array.hpp>

#include "exec/context.hpp"

namespace phalanx::exec {

struct LaunchOperand {
  const Array* array;
  bool written;  ///< If so, it repeats no position.
};

/// What a kernel asks of its operands, beyond being contiguous. One that does not comply is passed as a copy.
struct LaunchRules {
  std::size_t alignment = 1;  ///< Of the first byte.
  std::size_t word = 1;  ///< The kernel may write up to the next multiple of so many bytes after the last.
  bool apart = false;    ///< Operands that have no element in common lie in different allocations.
};

/// Where the elements of an operand lie, in row-major order. Even one without elements has a position.
struct Stretch {
  backend::Handle memory;
  std::int64_t first;
  std::int64_t count;
  std::int64_t capacity;  ///< The elements in the whole allocation.
};

/// Compiles if need be, and gives the call that starts the kernel. Both run under the device's lock.
using PrepareLaunch = std::function<std::function<void()>(std::span<const Stretch> stretches)>;

/// The operands are all on the device of `context`, whose lock this takes. If it throws before the kernel
/// starts, no array has changed its values. Throws ValueError if copying an operand back could undo the
/// writes to another.
void launch(Context& context, std::string_view name, std::span<const LaunchOperand> operands,
            const LaunchRules& rules, const PrepareLaunch& prepare);

}  // namespace phalanx::exec
