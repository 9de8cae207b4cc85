// Walking up the graph, from a node to the pending arrays that depend on it.
#pragma once

#include <vector>

#include "exec/node.hpp"

namespace phalanx::exec {

/// Adds the edges that lead to `node`.
void add_readers(std::vector<Edge*>& edges, const Node& node);

/// On each path up from `edges`, the first node that is `stop` or that a user can reach. Each is listed once.
[[nodiscard]] std::vector<NodePtr> visible_readers(std::vector<Edge*> edges, const Node* stop = nullptr);

}  // namespace phalanx::exec
