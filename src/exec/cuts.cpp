#include "exec/cuts.hpp"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "exec/readers.hpp"

namespace phalanx::exec {
namespace {

/// Storing so many elements costs less than a launch.
constexpr std::int64_t kSmall = 1 << 15;

template <class Test>
bool any_reduction(const Fusion& fusion, const std::vector<Recipe::Place>& places, const Test& test) {
  return std::ranges::any_of(places, [&](Recipe::Place place) {
    return fusion.nodes[place]->kind == Node::Kind::Reduce && test(fusion.nodes[place]);
  });
}

/// Whether nothing needs `node` once `user` is stored.
bool serves_only(const NodePtr& node, const NodePtr& user) {
  if (node->handles > 0) return false;
  std::vector<Edge*> edges;
  add_readers(edges, *node);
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

NodeList choose_cut(Fusion fusion, std::span<const Assignment> assignments, Fuse fuse) {
  const Recipe& recipe = *fusion.recipe;
  NodeList cuts;
  std::vector<const Node*> covered;
  // Each node comes after its operands, so the first that will do takes the most work along.
  for (std::size_t i = recipe.inlined.size(); i-- > 0;) {
    const NodePtr& node = fusion.nodes[recipe.inlined[i]];
    const auto is_target = [&](const Assignment& assignment) { return assignment.target.node == node; };
    const auto is_own = [&](const NodePtr& reduction) {
      return std::ranges::count(covered, reduction.get()) == 0 && serves_only(reduction, node);
    };
    if (node->kind != Node::Kind::Apply || !is_small_and_reduces(*node) ||
        std::ranges::any_of(assignments, is_target) || !any_reduction(fusion, recipe.missing, is_own))
      continue;
    const Assignment alone{node->whole(), node->whole()};
    const Fusion trial = fuse(std::span(&alone, 1));
    const auto is_missing = [&](const NodePtr& reduction) {
      return any_reduction(fusion, recipe.missing, [&](const NodePtr& other) { return other == reduction; });
    };
    if (any_reduction(trial, trial.recipe->inlined, is_missing) &&
        !any_reduction(trial, trial.recipe->inlined, std::not_fn(is_own))) {
      cuts.push_back(node);
      for (const Recipe::Place place : trial.recipe->inlined) covered.push_back(trial.nodes[place].get());
    }
  }
  // The rest comes along, so that reductions of one array can share a pass.
  for (NodePtr& node : std::move(fusion).missing()) {
    if (std::ranges::count(covered, node.get()) == 0) cuts.push_back(std::move(node));
  }
  return cuts;
}

NodePtr held_reduction(const Node& node) {
  std::vector<const Node*> seen;
  return find_held(node, seen);
}

}  // namespace phalanx::exec
