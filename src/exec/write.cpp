#include "exec/write.hpp"

#include <algorithm>
#include <utility>

#include "core/shapes.hpp"
#include "exec/readers.hpp"
#include "exec/recording.hpp"
#include "exec/runner.hpp"
#include "exec/shared_reads.hpp"

namespace phalanx::exec {
namespace {

/// With more readers than this, all are dealt with at once, so that the next write need not look at them
/// again.
constexpr std::size_t kMostReaders = 64;

/// The edges that may lead to the positions of `target`.
std::vector<Edge*> affected_edges(const Window& target) {
  std::vector<Edge*> edges;
  add_readers(edges, *target.node);
  if (edges.size() > kMostReaders) return edges;
  const core::Range written = target.layout.range();
  std::erase_if(edges, [&](const Edge* edge) {
    return !reads_anywhere(*edge) && !edge->layout.range().overlaps(written);
  });
  return edges;
}

/// Gives the pending readers of `target`, but for `value`, their old values: evaluates them, or if that takes
/// more memory, moves them to a copy.
void protect(Runner& runner, const Window& target, const NodePtr& value) {
  const std::vector<Edge*> edges = affected_edges(target);
  std::vector<NodePtr> readers = visible_readers(edges, value.get());
  std::erase(readers, value);
  double bytes = 0;
  for (const NodePtr& node : readers) bytes += static_cast<double>(node->bytes());
  if (bytes <= static_cast<double>(target.node->bytes())) return runner.store(std::move(readers));
  const NodePtr snapshot = make_copy(target.node->whole());
  runner.store({snapshot});
  for (Edge* edge : edges) Node::redirect(*edge, snapshot);
}

/// Whether `reader` reads `node`, and nothing else does, as in `x += y`.
bool is_sole_reader(const Node& reader, const Node& node) {
  const Edge* edge = node.readers();
  if (edge == nullptr) return false;
  while (edge != nullptr && edge->reader == &reader) edge = edge->next;
  return edge == nullptr;
}

/// Whether some iteration may read a position that another one writes.
bool has_hazard(const kernel::Plan& plan) {
  return std::ranges::any_of(plan.values, [&](const kernel::Value& value) {
    if (value.kind != kernel::Value::Kind::Load || value.binding != plan.stores[0].binding) return false;
    if (value.args[0] != kernel::kNoValue) return true;
    const auto overlaps = [&](const kernel::Store& store) {
      const Shape extents = plan.extents();
      return core::reach(value.at, extents).overlaps(core::reach(store.at, extents));
    };
    return std::ranges::find(plan.stores, value.at, &kernel::Store::at) == plan.stores.end() &&
           std::ranges::any_of(plan.stores, overlaps);
  });
}

/// Stores the elements of `value` somewhere that is not `target`.
void detach(Runner& runner, const Node& target, Window& value) {
  if (value.node.get() == &target || (value.node->is_pending() && !is_whole(value)))
    value = compact_copy(value);
  runner.store({value.node});
}

/// Moves the operands that are small parts of `target`, such as its first row, to copies.
void detach_small_operands(Runner& runner, const Window& target) {
  const std::int64_t small = core::element_count(target.layout.shape) / 4;
  for (Edge* edge : affected_edges(target)) {
    if (edge->reader->kind != Node::Kind::Apply ||
        core::footprint(edge->layout.affine(), edge->layout.shape) > small)
      continue;
    const Window copy = compact_copy(*edge);
    runner.store({copy.node});
    Node::redirect(*edge, copy.node);
    edge->layout = copy.layout;
  }
}

}  // namespace

bool reads_anywhere(const Edge& edge) {
  return edge.reader->kind == Node::Kind::Gather && &edge == edge.reader->inputs().data();
}

Window compact_copy(const Window& window) {
  core::Layout distinct = window.layout;
  for (std::size_t axis = 0; axis < distinct.rank(); ++axis) {
    if (distinct.strides[axis] == 0) distinct.shape[axis] = 1;
  }
  return {make_copy({window.node, distinct}),
          core::Layout::dense(distinct.shape).broadcast(window.layout.shape)};
}

Window unless(const NodePtr& condition, const Window& value, const Window& otherwise) {
  const NodePtr chosen = make_node(Node::Kind::Apply, value.node->dtype, value.layout.shape);
  chosen->op = core::Op::Where;
  chosen->add_input({condition, condition->whole().layout.broadcast(chosen->shape)});
  chosen->add_input(otherwise);
  chosen->add_input(value);
  return chosen->whole();
}

void protect_readers(Context& context, const Window& target) {
  Runner runner(context);
  protect(runner, target, nullptr);
}

void write(Context& context, const Window& target, Window value) {
  if (value.node == target.node && value.layout.affine() == target.layout.affine()) return;
  Runner runner(context);
  SharedAccess access(context);
  access.cover(*target.node);
  access.cover(*value.node);
  if (reads_alias(*value.node, *target.node)) {
    value = compact_copy(value);
    runner.store({value.node});
  }
  Recording* recording = Recording::current();
  bool is_guarded = false;
  if (value.node->weight().may_fault) {
    detach(runner, *target.node, value);
    if (recording == nullptr) {
      context.faults.verify(value.node->checks);
    } else if (const NodePtr fault = recording->fault_before(*target.node)) {
      value = unless(fault, value, target);
      is_guarded = true;
    }
  }
  runner.store({target.node});

  // The value's own node need not be evaluated first if all of it is written: afterwards it can read the
  // target, unless that may change unseen.
  const NodePtr source =
      value.node->is_pending() && is_whole(value) && !target.node->is_shared() ? value.node : nullptr;
  const auto prepare = [&] {
    const Assignment assignment{target, value};
    return runner.prepare(std::span(&assignment, 1));
  };
  // The target's positions, under the shape of the value's node.
  const std::optional<core::Layout> written = source ? target.layout.reshaped(source->shape) : std::nullopt;
  if (!written || !is_sole_reader(*source, *target.node)) protect(runner, target, written ? source : nullptr);
  Fusion fusion = prepare();
  if (has_hazard(fusion.plan)) {
    detach_small_operands(runner, target);
    fusion = prepare();
  }
  if (has_hazard(fusion.plan)) {
    detach(runner, *target.node, value);
    fusion = prepare();
  }
  const bool rebind = written && source->is_pending() &&
                      (is_sole_reader(*source, *target.node) ||
                       std::ranges::count(visible_readers(affected_edges(target), source.get()), source) > 0);
  const IndexChecks checks = runner.launch(fusion);
  if (!is_guarded) {
    if (core::element_count(target.layout.shape) == target.node->size) target.node->checks.clear();
    if (recording != nullptr) inherit(target.node->checks, checks);
  }
  if (!rebind) return;
  source->drop_inputs();
  source->kind = Node::Kind::Apply;
  source->op = core::Op::Cast;
  source->add_input({target.node, *written});
}

}  // namespace phalanx::exec
