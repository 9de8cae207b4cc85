#include "exec/chain.hpp"

#include <algorithm>
#include <array>

#include "exec/runner.hpp"

namespace phalanx::exec {
namespace {

constexpr int kMostOperations = 64;
constexpr int kMostLeaves = 16;

/// Above 1, the work is past a limit.
double length(const Node& node) {
  const Weight weight = node.weight();
  return std::max(weight.operations / double{kMostOperations}, weight.leaves / double{kMostLeaves});
}

}  // namespace

void cut_chain(Context& context, const NodePtr& node) {
  const double most_bytes = static_cast<double>(context.pool.capacity()) / 4;
  if (node->inputs().empty() || (length(*node) <= 1 && node->weight().leaf_bytes <= most_bytes)) return;
  if (node->recount() > most_bytes) {
    for (const Edge& input : node->inputs()) {
      Node& operand = *input.node;
      if (operand.inputs().empty() || operand.recount() <= 2 * static_cast<double>(operand.bytes())) continue;
      evaluate(context, std::array{input.node});
    }
    node->recount();
  }
  while (length(*node) > 1) {
    const NodePtr longest = std::ranges::max_element(node->inputs(), {}, [](const Edge& input) {
                              return input.node->inputs().empty() ? 0 : length(*input.node);
                            })->node;
    // A large broadcast is usually about to be reduced, so it gets some grace.
    if (longest->expands() && length(*node) <= 2) return;
    evaluate(context, std::span(&longest, 1));
    node->recount();
  }
}

}  // namespace phalanx::exec
