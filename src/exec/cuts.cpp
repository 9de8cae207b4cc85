#include "exec/cuts.hpp"

#include <algorithm>
#include <vector>

#include "exec/readers.hpp"

namespace phalanx::exec {
namespace {

/// Storing so many elements costs less than a launch.
constexpr std::int64_t kSmall = 1 << 15;

bool is_reduction(const NodePtr& node) { return node->kind == Node::Kind::Reduce; }

/// Whether nothing needs `node` once `user` is stored.
bool serves_only(const NodePtr& node, const NodePtr& user) {
  if (node->handles > 0) return false;
  std::vector<Edge*> edges;
  for (Edge* edge = node->readers(); edge != nullptr; edge = edge->next) edges.push_back(edge);
  const auto users = visible_readers(edges, user.get());
  return users.size() == 1 && users[0] == user;
}

bool is_small_and_reduces(const Node& node) { return node.size <= kSmall && node.weight().reduces; }

NodePtr find_held(const Node& node, std::vector<const Node*>& seen) {
  for (const Edge& input : node.inputs()) {
    const Node& operand = *input.node;
    if (!operand.weight().reduces || std::ranges::find(seen, &operand) != seen.end()) continue;
    seen.push_back(&operand);
    if (NodePtr earlier = find_held(operand, seen)) return earlier;
    if (operand.handles > 0 && is_small_and_reduces(operand)) return input.node;
  }
  return nullptr;
}

}  // namespace

void raise_cut(Fusion& fusion, std::span<const Assignment> assignments, const Fuse& fuse) {
  // Each node comes after its operands, so the first that will do takes the most work along.
  for (std::size_t i = fusion.inlined.size(); i-- > 0;) {
    const NodePtr node = fusion.inlined[i];
    const auto is_target = [&](const Assignment& assignment) { return assignment.target.node == node; };
    const auto is_own = [&](const NodePtr& other) { return is_reduction(other) && serves_only(other, node); };
    if (node->kind != Node::Kind::Apply || !is_small_and_reduces(*node) ||
        std::ranges::any_of(assignments, is_target) || std::ranges::none_of(fusion.missing, is_own))
      continue;
    const Assignment alone{node->whole(), node->whole()};
    const Fusion trial = fuse(std::span(&alone, 1));
    const auto is_repeated = [&](const NodePtr& other) { return is_reduction(other) && !is_own(other); };
    const auto is_saved = [&](const NodePtr& other) {
      return is_reduction(other) && std::ranges::find(fusion.missing, other) != fusion.missing.end();
    };
    if (std::ranges::any_of(trial.inlined, is_saved) && std::ranges::none_of(trial.inlined, is_repeated)) {
      fusion.missing = {node};
      return;
    }
  }
}

NodePtr held_reduction(const Node& node) {
  std::vector<const Node*> seen;
  return find_held(node, seen);
}

}  // namespace phalanx::exec
