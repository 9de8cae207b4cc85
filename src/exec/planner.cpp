#include "exec/planner.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "exec/recording.hpp"

namespace phalanx::exec {
namespace {

using Kind = Node::Kind;

// Limits on a kernel with several outputs.
constexpr std::size_t kMostOutputs = 8;
constexpr int kMostLeaves = 20;
constexpr int kMostOperations = 160;
/// How far ahead in the list to look for nodes of the same shape.
constexpr std::size_t kLookAhead = 32;

// One bad index must not spoil the other outputs.
bool may_share_kernel(const Node& node) { return node.is_fusable() && !node.weight().may_fault; }

}  // namespace

// The recursion here and in the fuser is as deep as the graph, whose chains are cut.
void Planner::store(NodeList nodes) {
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    // Letting go of each node in turn frees what only it kept alive.
    const NodePtr node = std::move(nodes[i]);
    if (!node || is_stored(*node)) continue;
    if (!node->is_fusable()) {
      store_alone(node);
      continue;
    }
    NodeList group{node};
    Weight total = node->weight();
    const std::size_t end = may_share_kernel(*node) ? std::min(nodes.size(), i + kLookAhead) : i;
    for (std::size_t j = i + 1; j < end && group.size() < kMostOutputs; ++j) {
      const NodePtr& other = nodes[j];
      if (!other || is_stored(*other) || other->shape != node->shape || !may_share_kernel(*other)) continue;
      const Weight more = other->weight();
      if (total.leaves + more.leaves > kMostLeaves || total.operations + more.operations > kMostOperations)
        continue;
      total.leaves += more.leaves;
      total.operations += more.operations;
      if (std::ranges::find(group, other) == group.end()) group.push_back(std::move(nodes[j]));
    }
    store_together(group);
  }
}

Fusion Planner::try_fuse(std::span<const Assignment> assignments) const {
  return context_.fusions->find(
      assignments, {[this](const Node& node) { return is_stored(node); }, context_.traits, evaluation_,
                    context_.pool.headroom() / 4,
                    Recording::current() == nullptr ? context_.pool.room_for_a_launch() : std::nullopt});
}

Fusion Planner::prepare(std::span<const Assignment> assignments) {
  while (true) {
    Fusion fusion = try_fuse(assignments);
    if (fusion.is_complete() || is_stored(*fusion.nodes[fusion.recipe->missing.back()])) return fusion;
    store(std::move(fusion).missing());
  }
}

void Planner::store_together(NodeList& nodes) {
  while (!nodes.empty()) {
    core::SmallVector<Assignment, 1> assignments;
    for (const NodePtr& node : nodes) assignments.emplace_back(node->whole(), node->whole());
    Fusion fusion = try_fuse(assignments);
    if (fusion.is_complete()) return compute(nodes, std::span(&fusion, 1));
    NodeList missing = std::move(fusion).missing();
    // Sharing a kernel is not worth holding all its new operands at once if memory is tight.
    double bytes = 0;
    for (const NodePtr& node : missing) bytes += static_cast<double>(node->bytes());
    if (nodes.size() > 1 && bytes > static_cast<double>(context_.pool.headroom()) / 4) missing = {nodes[0]};
    // One of the group that does not fit with the others goes first, by itself.
    const NodePtr* misfit = std::ranges::find_first_of(missing, nodes);
    if (misfit != missing.end()) missing = {*misfit};
    store(std::move(missing));
    nodes.truncate(
        std::ranges::remove_if(nodes, [this](const NodePtr& node) { return is_stored(*node); }).begin());
  }
}

void Planner::store_alone(const NodePtr& node) {
  if (node->kind == Kind::Read) return read(*node);
  const std::span<const Edge> inputs = node->inputs();
  if (node->kind == Kind::Matmul) {
    store({inputs[0].node, inputs[1].node});
    return multiply(*node);
  }
  const Assignment start{node->whole(), inputs[0]};
  const Assignment additions{{node, *node->place}, inputs[2], inputs[1]};
  std::array kernels{prepare(std::span(&start, 1)), prepare(std::span(&additions, 1))};
  compute(std::span(&node, 1), kernels);
}

}  // namespace phalanx::exec
