// Writing into an array, so that the results are those of running each line at once.
#pragma once

#include "exec/context.hpp"
#include "exec/node.hpp"

namespace phalanx::exec {

/// `target` and `value` have one shape, with elements, and one dtype, and `target` repeats no position. If
/// this throws, no array has changed its values. The caller holds the device's lock.
void write(Context& context, const Window& target, Window value);

/// Gives the pending readers of `target`, which is stored, their old values, so that a kernel may write to
/// it. The caller holds the device's lock.
void protect_readers(Context& context, const Window& target);

/// Whether the reader may take any position of the node, whatever the edge's layout.
[[nodiscard]] bool reads_anywhere(const Edge& edge);

/// The same elements in a pending copy, which holds those that repeat only once.
[[nodiscard]] Window compact_copy(const Window& window);

/// `value`, or `otherwise` if the bool `condition` holds.
[[nodiscard]] Window unless(const NodePtr& condition, const Window& value, const Window& otherwise);

}  // namespace phalanx::exec
