#include "exec/node.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/recycler.hpp"
#include "core/shapes.hpp"
#include "exec/recording.hpp"

namespace phalanx::exec {
namespace {

/// A complex quotient or function becomes dozens of real operations, so fewer of them fit in a kernel.
int operations_in(const Node& node) {
  return node.kind == Node::Kind::Complex && core::info(node.op).slow ? 8 : 1;
}

}  // namespace

void NodePtr::destroy(Node* node) noexcept {
  node->~Node();
  core::Recycler<Node>::deallocate(node, 1);
}

Node::Node(Kind kind, DType dtype, const Shape& shape, std::int64_t size)
    : kind(kind),
      dtype(dtype),
      shape(shape),
      size(size),
      capture(size > 0 ? Recording::current_id() : 0),
      bytes_(static_cast<std::size_t>(size) * itemsize(dtype)) {}

std::weak_ptr<Node> Node::watch() {
  if (!watched_) watched_.reset(this, [](Node* /*node*/) {});
  return watched_;
}

void Node::link(Edge& edge) {
  edge.previous = nullptr;
  edge.next = std::exchange(edge.node->readers_, &edge);
  if (edge.next != nullptr) edge.next->previous = &edge;
}

void Node::unlink(Edge& edge) {
  (edge.previous != nullptr ? edge.previous->next : edge.node->readers_) = edge.next;
  if (edge.next != nullptr) edge.next->previous = edge.previous;
}

void Node::add_input(Window input) {
  if (kind == Kind::Stored) return;
  const bool indexes = kind == Kind::Gather || kind == Kind::Scatter;
  if (input_count_ == 0) {
    weight_ = {.operations = operations_in(*this),
               .slow = indexes || ((kind == Kind::Apply || kind == Kind::Complex) && core::info(op).slow),
               .reduces = kind == Kind::Reduce,
               .may_fault = indexes};
    if (!is_fusable()) weight_.leaf_bytes = static_cast<double>(bytes());
  }
  const Weight more = input.node->weight();
  weight_.operations += more.operations;
  weight_.leaves += more.leaves;
  weight_.leaf_bytes += more.leaf_bytes;
  weight_.largest = std::max(weight_.largest, more.largest);
  weight_.may_fault |= more.may_fault;
  if (!is_fusable()) {
    // Its readers will load it, whatever it took to make.
    weight_.largest = std::max(weight_.largest, size);
    weight_.slow = false;
  } else {
    weight_.slow |= more.slow;
    weight_.reduces |= more.reduces;
  }
  reads_shared |= input.node->is_shared() || input.node->reads_shared;
  Edge& edge = *new (&inputs_.at(input_count_)) Edge{std::move(input), this};
  ++input_count_;
  link(edge);
}

// Chains are cut at a bounded depth, so freeing one by recursion is safe.
void Node::drop_inputs() {
  while (input_count_ > 0) {
    Edge& edge = inputs_[--input_count_];
    unlink(edge);
    std::destroy_at(&edge);
  }
}

void Node::redirect(Edge& edge, NodePtr to) {
  unlink(edge);
  edge.node = std::move(to);
  link(edge);
}

void Node::store(memory::Buffer memory, IndexChecks open_checks) {
  kind = Kind::Stored;
  buffer = std::move(memory);
  buffer.become_array(dtype, shape);
  checks = std::move(open_checks);
  reads_shared = false;
  place.reset();
  read.reset();
  drop_inputs();
}

bool Node::may_have_faulted() const { return !std::ranges::all_of(checks, &IndexCheck::passed); }

double Node::recount() {
  const ExactCount count(std::array<const Node*, 1>{this});
  weight_.operations = count.operations;
  weight_.leaves = count.leaves;
  weight_.leaf_bytes = count.leaf_bytes;
  return count.orphan_bytes;
}

ExactCount::ExactCount(std::span<const Node* const> nodes) {
  core::SmallVector<const Node*, 128> found;
  for (const Node* node : nodes) place_in(found, node);
  const std::size_t tops = found.size();
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Node& node = *found[i];
    if (node.inputs().empty()) {
      leaves += node.weight().leaves;
    } else {
      operations += operations_in(node);
    }
    if (!node.is_fusable()) {
      leaf_bytes += static_cast<double>(node.bytes());
      if (node.handles == 0 && i >= tops) orphan_bytes += static_cast<double>(node.bytes());
    }
    for (const Edge& edge : node.inputs()) place_in(found, edge.node.get());
  }
}

NodePtr make_node(Node::Kind kind, DType dtype, const Shape& shape) {
  const std::int64_t size = core::element_count(shape);
  Node* memory = core::Recycler<Node>::allocate(1);
  try {
    return NodePtr(new (memory) Node(size == 0 ? Node::Kind::Stored : kind, dtype, shape, size));
  } catch (...) {
    core::Recycler<Node>::deallocate(memory, 1);
    throw;
  }
}

bool is_whole(const Window& window) {
  return window.layout.is_contiguous() && core::element_count(window.layout.shape) == window.node->size;
}

NodePtr make_copy(Window source) {
  NodePtr node = make_node(Node::Kind::Apply, source.node->dtype, source.layout.shape);
  node->add_input(std::move(source));
  return node;
}

}  // namespace phalanx::exec
