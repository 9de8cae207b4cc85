#include "exec/readers.hpp"

#include <unordered_set>

namespace phalanx::exec {

std::vector<NodePtr> visible_readers(std::vector<Edge*> edges, const Node* stop) {
  std::vector<NodePtr> visible;
  std::unordered_set<const Node*> seen;
  while (!edges.empty()) {
    Node* node = edges.back()->reader;
    edges.pop_back();
    if (!seen.insert(node).second) continue;
    if (node == stop || node->handles > 0) {
      visible.emplace_back(node);
    } else {
      for (Edge* edge = node->readers(); edge != nullptr; edge = edge->next) edges.push_back(edge);
    }
  }
  return visible;
}

}  // namespace phalanx::exec
