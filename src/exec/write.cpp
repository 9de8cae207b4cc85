#include "exec/write.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/shapes.hpp"
#include "exec/runner.hpp"

namespace phalanx::exec {
namespace {

/// The pending work that would see a write.
struct Readers {
  std::vector<Edge*> edges;      ///< Those that lead to the written positions.
  std::vector<NodePtr> visible;  ///< The nearest nodes above them that a user can reach.
  bool include_value =
      false;  ///< The value that is being written is among them, and is left out of `visible`.
};

Readers find_readers(const Window& target, const Node* value) {
  Readers readers;
  std::vector<Node*> stack;
  const core::Range written = target.layout.range();
  for (Edge* edge = target.node->readers(); edge != nullptr; edge = edge->next) {
    const bool reads_anywhere =
        edge->reader->kind == Node::Kind::Gather && edge == edge->reader->inputs().data();
    if (!reads_anywhere && !edge->layout.range().overlaps(written)) continue;
    readers.edges.push_back(edge);
    stack.push_back(edge->reader);
  }
  std::unordered_set<const Node*> seen;
  while (!stack.empty()) {
    Node* node = stack.back();
    stack.pop_back();
    if (!seen.insert(node).second) continue;
    if (node == value) {
      readers.include_value = true;
    } else if (node->handles > 0) {
      readers.visible.push_back(node->shared_from_this());
    } else {
      for (const Edge* edge = node->readers(); edge != nullptr; edge = edge->next)
        stack.push_back(edge->reader);
    }
  }
  return readers;
}

/// Gives the readers their old values: evaluates them, or if that takes more memory, moves them to a copy.
void protect(Runner& runner, const Window& target, const Node* value) {
  Readers readers = find_readers(target, value);
  double bytes = 0;
  for (const NodePtr& node : readers.visible) bytes += static_cast<double>(node->bytes());
  if (bytes <= static_cast<double>(target.node->bytes())) return runner.store(std::move(readers.visible));
  const NodePtr snapshot = make_copy(target.node->whole());
  runner.store({snapshot});
  for (Edge* edge : readers.edges) Node::redirect(*edge, snapshot);
}

/// Whether some iteration may read a position that another one writes.
bool has_hazard(const kernel::Plan& plan) {
  const kernel::Store& store = plan.stores[0];
  const Shape extents = plan.extents();
  return std::ranges::any_of(plan.values, [&](const kernel::Value& value) {
    if (value.kind != kernel::Value::Kind::Load || value.binding != store.binding) return false;
    if (value.args[0] != kernel::kNoValue) return true;
    return value.at != store.at && core::reach(value.at, extents).overlaps(core::reach(store.at, extents));
  });
}

bool is_whole(const Window& window) {
  return window.layout.is_contiguous() && core::element_count(window.layout.shape) == window.node->size;
}

/// Stores the elements of `value` somewhere that is not `target`.
void detach(Runner& runner, const Node& target, Window& value) {
  if (value.node.get() == &target || (value.node->is_pending() && !is_whole(value))) {
    core::Layout distinct = value.layout;
    for (std::size_t axis = 0; axis < distinct.rank(); ++axis) {
      if (distinct.strides[axis] == 0) distinct.shape[axis] = 1;
    }
    value = {make_copy({value.node, distinct}),
             core::Layout::dense(distinct.shape).broadcast(value.layout.shape)};
  }
  runner.store({value.node});
}

}  // namespace

void write(Context& context, const Window& target, Window value) {
  if (value.node == target.node && value.layout.affine() == target.layout.affine()) return;
  Runner runner(context);
  if (value.node->weight().may_fault) {
    detach(runner, *target.node, value);
    context.faults.verify(value.node->checks);
  }
  runner.store({target.node});

  // The value's own node need not be evaluated first if all of it is written: afterwards it can read the
  // target.
  const NodePtr source = value.node->is_pending() && is_whole(value) ? value.node : nullptr;
  const auto prepare = [&] {
    const Assignment assignment{target, value};
    return runner.prepare(std::span(&assignment, 1));
  };
  // The target's positions, under the shape of the value's node.
  const std::optional<core::Layout> written = source ? target.layout.reshaped(source->shape) : std::nullopt;
  protect(runner, target, written ? source.get() : nullptr);
  Fusion fusion = prepare();
  if (has_hazard(fusion.plan)) {
    detach(runner, *target.node, value);
    fusion = prepare();
  }
  const bool rebind = written && source->is_pending() && find_readers(target, source.get()).include_value;
  runner.launch(fusion);
  if (!rebind) return;
  source->drop_inputs();
  source->kind = Node::Kind::Apply;
  source->op = core::Op::Cast;
  source->add_input({target.node, *written});
}

}  // namespace phalanx::exec
