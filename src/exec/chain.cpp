#include "exec/chain.hpp"

#include <algorithm>

#include "exec/cuts.hpp"
#include "exec/runner.hpp"

namespace phalanx::exec {
namespace {

constexpr int kMostOperations = 64;
constexpr int kMostLeaves = 16;
constexpr std::size_t kMostBytes = 1 << 30;

/// Above 1, the work is past a limit.
double length(const Node& node) {
  const Weight weight = node.weight();
  return std::max(weight.operations / double{kMostOperations}, weight.leaves / double{kMostLeaves});
}

/// Stores the operands of `node` that are much smaller than what only they hold, or would need at once.
void shed_memory(Context& context, const Node& node) {
  for (const Edge& input : node.inputs()) {
    Node& operand = *input.node;
    // If `node` is the smaller, it is the one to store, and its own reader will see that.
    if (operand.inputs().empty() || operand.size > node.size ||
        operand.recount() < 2 * static_cast<double>(operand.bytes()))
      continue;
    try {
      Runner(context).store({input.node});
    } catch (const BudgetExceeded&) {
      return;  // Fused into a later result, it may need less.
    }
  }
}

}  // namespace

void cut_chain(Context& context, const NodePtr& node) {
  const auto most_bytes = static_cast<double>(std::min(context.pool.headroom() / 4, kMostBytes));
  if (node->inputs().empty() || (length(*node) <= 1 && node->weight().leaf_bytes <= most_bytes)) return;
  if (node->recount() > most_bytes) {
    shed_memory(context, *node);
    node->recount();
  }
  while (length(*node) > 1) {
    const NodePtr longest = std::ranges::max_element(node->inputs(), {}, [](const Edge& input) {
                              return input.node->inputs().empty() ? 0 : length(*input.node);
                            })->node;
    // A large broadcast is usually about to be reduced, so it gets some grace.
    if (longest->expands() && length(*node) <= 2) return;
    const NodePtr held = held_reduction(*node);
    evaluate(context, std::span(held ? &held : &longest, 1));
    node->recount();
  }
}

}  // namespace phalanx::exec
