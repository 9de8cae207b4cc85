#include "exec/fusion_cache.hpp"

#include <algorithm>

#include "core/hash.hpp"

namespace phalanx::exec {
namespace {

/// Of the recent plans and their structures. What backends keep for them is about as much again.
constexpr std::size_t kMostCachedBytes = 2 << 20;

/// Writes down everything that the fuser looks at, and numbers the nodes in the order in which it meets them.
/// So two operands that are one node are told from two that are alike. Each list follows its length.
class Structure {
 public:
  Structure(std::span<const Assignment> assignments, const FusionRules& rules, Fusion::Nodes& nodes)
      : nodes_(nodes) {
    nodes.emplace_back();
    put(pack(assignments.size(), rules.most_bytes.has_value()), rules.most_bytes.value_or(0));
    for (const Assignment& assignment : assignments) {
      put_window(assignment.target);
      put_window(assignment.value);
      assignment.indices ? put_window(*assignment.indices) : put(Recipe::kFaults);
    }
    // The list grows on the way.
    for (std::size_t place = 1; place < nodes.size(); ++place) put_node(*nodes[place], rules);
  }

  [[nodiscard]] std::span<const std::int64_t> words() const { return words_; }

 private:
  /// All but the first are below 256.
  static std::uint64_t pack(auto... fields) {
    std::uint64_t word = 0;
    ((word = word << 8U | static_cast<std::uint64_t>(fields)), ...);
    return word;
  }

  void put(auto... words) {
    std::int64_t* to = words_.extend(sizeof...(words));
    ((*to++ = static_cast<std::int64_t>(words)), ...);
  }

  void put_window(const Window& window) {
    const std::size_t place = place_in(nodes_, window.node);
    const core::Layout& layout = window.layout;
    put(pack(place, layout.rank()), layout.offset);
    const std::int64_t* stride = layout.strides.begin();
    for (const std::int64_t extent : layout.shape) put(extent, *stride++);
  }

  void put_node(const Node& node, const FusionRules& rules) {
    const bool is_stored = !node.is_pending() || rules.is_stored(node);
    put(pack(node.kind, node.dtype, node.shape.size(), is_stored));
    for (const std::int64_t extent : node.shape) put(extent);
    if (!node.is_pending() || node.kind == Node::Kind::Constant) return;
    const Weight weight = node.weight();
    put(pack(node.op, node.reduction, node.inputs().size(), weight.slow, weight.reduces,
             keeps_being_needed(node, rules)),
        (std::int64_t{weight.operations} << 32U) + weight.leaves, weight.largest);
    if (node.kind == Node::Kind::Gather || node.kind == Node::Kind::Scatter)
      put(node.index_extent, node.index_stride);
    if (is_stored || !node.is_fusable()) return;
    for (const Edge& input : node.inputs()) put_window(input);
  }

  Fusion::Nodes& nodes_;
  core::SmallVector<std::int64_t, 512> words_;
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
  Fusion::Nodes nodes;
  const Structure structure(assignments, rules, nodes);
  const std::span<const std::int64_t> words = structure.words();
  const std::uint64_t hash = core::hash64(std::as_bytes(words));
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
  return {std::move(recipe), std::move(nodes)};
}

void FusionCache::remember(std::uint64_t hash, std::shared_ptr<Recipe> recipe) {
  if (recent_bytes_ > kMostCachedBytes) {
    older_ = std::exchange(recent_, {});
    recent_bytes_ = 0;
  }
  recent_bytes_ += sizeof(Recipe) + (recipe->ready.plan().values.capacity() * sizeof(kernel::Value)) +
                   std::span(recipe->structure).size_bytes();
  recent_.insert_or_assign(hash, std::move(recipe));
}

}  // namespace phalanx::exec
