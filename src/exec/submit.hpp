// Where work gets its memory and is started, or inside a capture, is written down. The caller holds the
// device's lock.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "exec/tape.hpp"

namespace phalanx::exec {

/// For a result or a workspace. It is pinned. Throws BudgetExceeded or OutOfMemory.
[[nodiscard]] memory::Buffer take_memory(Context& context, std::size_t bytes);

/// Each counts as one launch. `step` owns all that it needs, but for the memory. `routine` is that of `plan`.
void submit(Context& context, std::string_view name, Step step);
void submit(Context& context, const kernel::Plan& plan, const backend::PlanRoutine& routine,
            std::span<const backend::Handle> bindings);

}  // namespace phalanx::exec
