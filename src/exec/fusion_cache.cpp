#include "exec/fusion_cache.hpp"

#include <algorithm>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace phalanx::exec {
namespace {

/// Of the recent plans and their structures. What backends keep for them is about as much again.
constexpr std::size_t kMostBytes = 2 << 20;

/// Writes down everything that the fuser looks at, and numbers the nodes in the order in which it meets them.
/// So two operands that are one node are told from two that are alike. Each list follows its length.
class Structure {
 public:
  Structure(std::span<const Assignment> assignments, const FusionRules& rules) {
    nodes.emplace_back();
    put(assignments.size() << 1U | (rules.most_bytes ? 1U : 0U));
    if (rules.most_bytes) put(*rules.most_bytes);
    for (const Assignment& assignment : assignments) {
      put(assignment.target);
      put(assignment.value);
      assignment.indices ? put(*assignment.indices) : put(Recipe::kFaults);
    }
    // The list grows on the way.
    for (std::size_t place = 1; place < nodes.size(); ++place) put(*nodes[place], rules);
  }

  Fusion::Nodes nodes;
  core::SmallVector<std::int64_t, 512> words;

 private:
  void put(std::integral auto word) { words.push_back(static_cast<std::int64_t>(word)); }

  /// Numbers below 256, in one word.
  void pack(auto... fields) {
    std::uint64_t word = 0;
    ((word = word << 8U | static_cast<std::uint64_t>(fields)), ...);
    put(word);
  }

  void put(const Window& window) {
    Node& node = *window.node;
    if (node.walk_place >= nodes.size() || nodes[node.walk_place] != window.node) {
      node.walk_place = nodes.size();
      nodes.push_back(window.node);
    }
    put(node.walk_place << 8U | window.layout.rank());
    put(window.layout.offset);
    for (const std::int64_t extent : window.layout.shape) put(extent);
    for (const std::int64_t stride : window.layout.strides) put(stride);
  }

  void put(const Node& node, const FusionRules& rules) {
    const bool is_open = node.is_fusable() && !rules.is_stored(node);
    const bool is_stored = !is_open && (!node.is_pending() || rules.is_stored(node));
    pack(node.kind, node.dtype, node.shape.size(), is_stored);
    for (const std::int64_t extent : node.shape) put(extent);
    if (!node.is_pending() || node.kind == Node::Kind::Constant) return;
    const Weight weight = node.weight();
    pack(node.op, node.reduction, node.inputs().size(), weight.slow, weight.reduces,
         keeps_being_needed(node, rules));
    put(std::int64_t{weight.operations} << 32U | weight.leaves);
    put(weight.largest);
    if (node.kind == Node::Kind::Gather || node.kind == Node::Kind::Scatter) {
      put(node.index_extent);
      put(node.index_stride);
    }
    if (!is_open) return;
    for (const Edge& input : node.inputs()) put(input);
  }
};

std::vector<Recipe::Place> places(const std::vector<NodePtr>& nodes) {
  std::vector<Recipe::Place> result;
  result.reserve(nodes.size());
  for (const NodePtr& node : nodes) result.push_back(node ? node->walk_place : Recipe::kFaults);
  return result;
}

}  // namespace

Recipe::Recipe(Draft draft)
    : ready(std::move(draft.plan)),
      bindings(places(draft.bindings)),
      missing(places(draft.missing)),
      inlined(places(draft.inlined)) {
  for (const auto& [id, node] : draft.constants) constants.emplace_back(id, node->walk_place);
}

NodeList Fusion::missing() && {
  NodeList result;
  for (const Recipe::Place place : recipe->missing) result.push_back(nodes[place]);
  nodes.clear();
  return result;
}

ReadyPlan& Fusion::with_constants() const {
  for (const auto& [id, place] : recipe->constants) recipe->ready.set_constant(id, nodes[place]->bits);
  return recipe->ready;
}

Fusion FusionCache::find(std::span<const Assignment> assignments, const FusionRules& rules) {
  Structure structure(assignments, rules);
  const std::span<const std::int64_t> words = structure.words;
  const std::uint64_t hash = XXH3_64bits(words.data(), words.size_bytes());
  const auto look_in = [&](const Recipes& recipes) {
    const auto found = recipes.find(hash);
    const bool matches =
        found != recipes.end() && std::equal(words.begin(), words.end(), found->second->structure.begin(),
                                             found->second->structure.end());
    return matches ? found->second : nullptr;
  };
  std::shared_ptr<Recipe> recipe = look_in(recent_);
  if (!recipe) {
    recipe = look_in(older_);
    if (!recipe) {
      recipe = std::make_shared<Recipe>(fuse(assignments, rules));
      recipe->structure.assign(words.begin(), words.end());
    }
    remember(hash, recipe);
  }
  return {std::move(recipe), std::move(structure.nodes)};
}

void FusionCache::remember(std::uint64_t hash, std::shared_ptr<Recipe> recipe) {
  if (recent_bytes_ > kMostBytes) {
    older_ = std::exchange(recent_, {});
    recent_bytes_ = 0;
  }
  recent_bytes_ += sizeof(Recipe) + (recipe->ready.plan().values.capacity() * sizeof(kernel::Value)) +
                   std::span(recipe->structure).size_bytes();
  recent_.insert_or_assign(hash, std::move(recipe));
}

}  // namespace phalanx::exec
