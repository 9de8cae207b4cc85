// Bounds the pending work behind each node, and with it the size of kernels and the depth of the graph.
#pragma once

#include "exec/context.hpp"
#include "exec/node.hpp"

namespace phalanx::exec {

/// Starts some of the work behind a new node if there is too much of it, or if it alone keeps much memory
/// alive. The caller holds the device's lock.
void cut_chain(Context& context, const NodePtr& node);

}  // namespace phalanx::exec
