#include "exec/planner.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "exec/cuts.hpp"
#include "exec/output_count.hpp"
#include "exec/recording.hpp"

namespace phalanx::exec {
namespace {

using Kind = Node::Kind;

/// How far ahead in the list to look for nodes of the same shape.
constexpr std::size_t kLookAhead = 32;

/// Whether they are equal but for axes of extent 1.
bool are_alike(const Shape& a, const Shape& b) {
  const auto is_long = [](std::int64_t extent) { return extent != 1; };
  return std::ranges::equal(a | std::views::filter(is_long), b | std::views::filter(is_long));
}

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
    const std::size_t end = std::min(nodes.size(), i + kLookAhead);
    if (OutputCount count; i + 1 < end && count.admits(*node)) {
      for (NodePtr& other : std::span(nodes).subspan(i + 1, end - i - 1)) {
        if (other && !is_stored(*other) && other->is_fusable() && are_alike(other->shape, node->shape) &&
            std::ranges::find(group, other) == group.end() && count.admits(*other))
          group.push_back(std::move(other));
      }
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

bool Planner::is_better_apart(const Fusion& fusion) const {
  double bytes = 0;
  for (const Recipe::Place place : fusion.recipe->missing) {
    const Node& node = *fusion.nodes[place];
    // The fuser names a target if the outputs do not fit one kernel.
    if (is_stored(node)) return true;
    bytes += static_cast<double>(node.bytes());
  }
  // Sharing a kernel is not worth holding all its new operands at once if memory is tight.
  return bytes > static_cast<double>(context_.pool.headroom()) / 4;
}

Fusion Planner::prepare(std::span<const Assignment> assignments) {
  while (true) {
    Fusion fusion = try_fuse(assignments);
    if (fusion.is_complete() || (assignments.size() > 1 && is_better_apart(fusion))) return fusion;
    store(choose_cut(std::move(fusion), assignments, [this](auto other) { return try_fuse(other); }));
  }
}

void Planner::store_together(NodeList& nodes) {
  while (!nodes.empty()) {
    core::SmallVector<Assignment, 1> assignments;
    const core::Layout layout = core::Layout::dense(nodes[0]->shape);
    for (const NodePtr& node : nodes) assignments.emplace_back(Window{node, layout}, Window{node, layout});
    Fusion fusion = try_fuse(assignments);
    if (fusion.is_complete()) return compute(nodes, std::span(&fusion, 1));
    const bool goes_apart = nodes.size() > 1 && is_better_apart(fusion);
    NodeList missing =
        choose_cut(std::move(fusion), assignments, [this](auto other) { return try_fuse(other); });
    if (goes_apart) missing = {nodes[0]};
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
