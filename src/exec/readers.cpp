#include "exec/readers.hpp"

namespace phalanx::exec {

void add_readers(std::vector<Edge*>& edges, const Node& node) {
  for (Edge* edge = node.readers(); edge != nullptr; edge = edge->next) edges.push_back(edge);
}

std::vector<NodePtr> visible_readers(std::vector<Edge*> edges, const Node* stop) {
  std::vector<NodePtr> visible;
  core::SmallVector<const Node*, 16> seen;
  while (!edges.empty()) {
    Node* node = edges.back()->reader;
    edges.pop_back();
    if (const std::size_t count = seen.size(); place_in(seen, node) < count) continue;
    if (node == stop || node->handles > 0) {
      visible.emplace_back(node);
    } else {
      add_readers(edges, *node);
    }
  }
  return visible;
}

}  // namespace phalanx::exec
