#include "exec/shared_reads.hpp"

#include <algorithm>
#include <vector>

#include <phalanx/errors.hpp>

#include "backend/interop.hpp"
#include "backend/loss.hpp"
#include "exec/runner.hpp"
#include "exec/write.hpp"

namespace phalanx::exec {
namespace {

/// How a new node depends on shared memory.
struct SharedInputs {
  explicit SharedInputs(Node& node) : readers{&node} {
    for (std::size_t i = 0; i < readers.size(); ++i) {
      for (Edge& edge : readers[i]->inputs()) {
        if (edge.node->is_shared()) edges.push_back(&edge);
        if (edge.node->reads_shared && std::ranges::find(readers, edge.node.get()) == readers.end())
          readers.push_back(edge.node.get());
      }
    }
  }

  std::vector<Node*> readers;  ///< The node, and those on the way from it.
  std::vector<Edge*> edges;
};

double bytes_read(const Edge& edge) {
  const std::int64_t count =
      reads_anywhere(edge) ? edge.node->size : core::footprint(edge.layout.affine(), edge.layout.shape);
  return static_cast<double>(count) * static_cast<double>(itemsize(edge.node->dtype));
}

void move_to_snapshot(Context& context, Edge& edge) {
  const Window copy =
      reads_anywhere(edge) ? Window{make_copy(edge.node->whole()), edge.layout} : compact_copy(edge);
  evaluate(context, std::span(&copy.node, 1));
  Node::redirect(edge, copy.node);
  edge.layout = copy.layout;
}

core::Range addresses(const Window& window) {
  const auto start = reinterpret_cast<std::intptr_t>(window.node->buffer.get());
  const auto size = static_cast<std::int64_t>(itemsize(window.node->dtype));
  const core::Range range = window.layout.range();
  return {start + (range.first * size), start + ((range.last + 1) * size) - 1};
}

}  // namespace

void SharedAccess::cover(const Node& node) {
  if (interop_ != nullptr || (!node.is_shared() && !node.reads_shared)) return;
  interop_ = context_.backend->interop();
  if (interop_ != nullptr) interop_->order(nullptr, interop_->stream());
}

SharedAccess::~SharedAccess() {
  backend::ignoring_loss([&] {
    if (interop_ != nullptr) interop_->order(interop_->stream(), nullptr);
  });
}

void read_shared_now(Context& context, const NodePtr& node) {
  if (!node->reads_shared) return;
  SharedAccess access(context);
  access.cover(*node);
  const SharedInputs shared(*node);
  double bytes = 0;
  for (const Edge* edge : shared.edges) bytes += bytes_read(*edge);
  if (!node->is_fusable() || static_cast<double>(node->bytes()) <= bytes)
    return evaluate(context, std::span(&node, 1));
  for (Edge* edge : shared.edges) move_to_snapshot(context, *edge);
  for (Node* reader : shared.readers) reader->reads_shared = false;
}

bool are_aliases(const Window& a, const Window& b) {
  return a.node != b.node && a.node->is_shared() && b.node->is_shared() &&
         addresses(a).overlaps(addresses(b));
}

bool reads_alias(Node& value, Node& target) {
  if (!target.is_shared()) return false;
  const auto is_alias = [&](Node& node) { return are_aliases(node.whole(), target.whole()); };
  return is_alias(value) || std::ranges::any_of(SharedInputs(value).edges,
                                                [&](const Edge* edge) { return is_alias(*edge->node); });
}

}  // namespace phalanx::exec
