// Running a user's kernel on arrays, in order with all other work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include <phalanx/array.hpp>

#include "exec/context.hpp"
#include "exec/operands.hpp"

namespace phalanx::exec {

/// What a kernel asks of its operands, beyond being contiguous. One that does not comply is passed as a copy.
struct LaunchRules {
  std::size_t alignment = 1;  ///< Of the first byte.
  std::size_t word = 1;  ///< The kernel may write up to the next multiple of so many bytes after the last.
  bool apart = false;    ///< Operands that have no element in common lie in different allocations.
  bool fits_a_graph = true;  ///< It may be passed to Backend::as_graph.
};

/// Where the elements of an operand lie, in row-major order. Even one without elements has a position.
struct Stretch {
  backend::Handle memory;
  std::int64_t first;
  std::int64_t count;
  std::int64_t capacity;  ///< The elements in the whole allocation.
};

/// Gives memory that the kernel may use while it runs.
using Workspace = std::function<backend::Handle(std::size_t bytes)>;

/// Compiles if need be, and gives the call that starts the kernel, under the device's lock. A capture keeps
/// that call, so it must own all that it needs.
using PrepareLaunch =
    std::function<backend::Work(std::span<const Stretch> stretches, const Workspace& workspace)>;

/// The operands are all on the device of `context`, whose lock this takes. If it throws before the kernel
/// starts, no array has changed its values. Throws ValueError if copying an operand back could undo the
/// writes to another.
void launch(Context& context, std::string_view name, std::span<const LaunchOperand> operands,
            const LaunchRules& rules, const PrepareLaunch& prepare);

}  // namespace phalanx::exec
