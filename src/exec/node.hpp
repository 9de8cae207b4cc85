// The graph of pending work. A node is one dense array: its memory, or the recipe for it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include <phalanx/matmul_mode.hpp>

#include "core/layout.hpp"
#include "core/operations.hpp"
#include "core/small_vector.hpp"
#include "exec/faults.hpp"

namespace phalanx::exec {

class Node;

/// Shares a node, or is null. The device's lock guards the count, which so needs no atomic operations.
class NodePtr {
 public:
  NodePtr() = default;
  NodePtr(std::nullptr_t) {}
  /// Any number of pointers may be made from one node.
  explicit NodePtr(Node* node);
  NodePtr(const NodePtr& other) : NodePtr(other.node_) {}
  NodePtr(NodePtr&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  NodePtr& operator=(NodePtr other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~NodePtr();

  [[nodiscard]] Node* get() const { return node_; }
  Node& operator*() const { return *node_; }
  Node* operator->() const { return node_; }
  explicit operator bool() const { return node_ != nullptr; }
  void reset() { *this = nullptr; }
  friend bool operator==(const NodePtr&, const NodePtr&) = default;

 private:
  static void destroy(Node* node) noexcept;

  Node* node_ = nullptr;
};

using NodeList = core::SmallVector<NodePtr, 8>;

/// Some of a node's elements.
struct Window {
  NodePtr node;
  core::Layout layout;
};

/// An operand of a pending node, and its entry in the operand's list of readers.
struct Edge : Window {
  Node* reader = nullptr;
  Edge* previous = nullptr;
  Edge* next = nullptr;
};

/// Sums up the pending work behind a node, so that no call has to walk it. What is shared may count several
/// times, and what has been evaluated since still counts.
struct Weight {
  int operations = 0;
  int leaves = 0;            ///< Nodes that have memory, or will read it from a file.
  double leaf_bytes = 0;     ///< The bytes of all nodes that are not fusable.
  std::int64_t largest = 0;  ///< The elements in the largest node that it starts from.
  bool slow = false;         ///< Has a slow operation.
  bool reduces = false;
  bool may_fault = false;  ///< Depends on indices that are not known to be in range.
};

/// Copies the elements at `layout` from outside the device, in row-major order.
using ReadFunction = std::function<void(const core::Layout& layout, std::span<std::byte> out)>;

/// Elements that lie outside the device.
struct Outside {
  ReadFunction read;
  std::string origin;  ///< What `explain` says of how they get to the host, if anything.

  void operator()(const core::Layout& layout, std::span<std::byte> out) const { read(layout, out); }
};

class Node {
 public:
  enum class Kind : std::uint8_t {
    Stored,    ///< In `buffer`. All other kinds are pending.
    Constant,  ///< Every element is `bits`.
    Iota,      ///< Every element is its own position.
    Read,      ///< What `read` gives for `place`.
    Apply,     ///< `op` of the inputs, which have its shape.
    Pair,      ///< Input 0 at even positions and input 1 at odd ones. All have one shape, which ends in 2.
    Complex,   ///< As Apply, where the last axis holds the two parts of a complex number.
    Reduce,    ///< `reduction` over the axes that input 0 has after those of the node.
    Gather,    ///< Input 0, moved by `index_stride` times the index in input 1.
    Scatter,   ///< Input 0, plus input 2 at `place` moved by `index_stride` times the index in input 1.
    Matmul,    ///< Of two inputs of three axes, laid out for the device's BLAS. A fourth makes them complex.
  };

  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  [[nodiscard]] bool is_pending() const { return kind != Kind::Stored; }
  /// If not, it has memory, or must get some before a kernel can use it.
  [[nodiscard]] bool is_fusable() const {
    return kind != Kind::Stored && kind != Kind::Read && kind != Kind::Scatter && kind != Kind::Matmul;
  }
  /// Whether other code can change its memory unseen. Then no pending array may read those elements.
  [[nodiscard]] bool is_shared() const { return foreign || exports > 0; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] std::span<Edge> inputs() { return {inputs_.data(), input_count_}; }
  [[nodiscard]] std::span<const Edge> inputs() const { return {inputs_.data(), input_count_}; }
  /// The first of the edges that lead to this node.
  [[nodiscard]] Edge* readers() const { return readers_; }
  /// All its elements.
  [[nodiscard]] Window whole() { return {NodePtr(this), core::Layout::dense(shape)}; }
  /// Expires when the node is freed. Locking it does not keep the node alive.
  [[nodiscard]] std::weak_ptr<Node> watch();

  /// `op` must be set first.
  void add_input(Window input);
  void drop_inputs();
  /// Makes a reader take the same positions of another node.
  static void redirect(Edge& edge, NodePtr to);
  /// Ends its life as a recipe.
  void store(memory::Buffer memory, IndexChecks open_checks);

  [[nodiscard]] Weight weight() const {
    if (kind == Kind::Constant || kind == Kind::Iota) return {.largest = size};
    if (kind != Kind::Stored && kind != Kind::Read) return weight_;
    return {.leaves = 1,
            .leaf_bytes = static_cast<double>(bytes_),
            .largest = size,
            .may_fault = !checks.empty() && may_have_faulted()};
  }
  /// Walks the pending work to make the counts exact. Gives that part of `leaf_bytes` below it which no user
  /// can reach.
  double recount();
  /// Whether it is much larger than what it is made from, so that computing it again beats storing it.
  [[nodiscard]] bool expands() const { return size > 2 * weight().largest; }

  Kind kind;
  const DType dtype;
  const Shape shape;
  const std::int64_t size;

  core::Op op = core::Op::Cast;
  core::Reduction reduction = core::Reduction::Sum;
  MatmulMode matmul_mode = MatmulMode::Plain;
  core::Bits bits = 0;
  std::int64_t index_extent = 0;
  std::int64_t index_stride = 0;
  std::unique_ptr<core::Layout> place;
  std::shared_ptr<const Outside> read;

  memory::Buffer buffer;       ///< Null if it has no elements.
  IndexChecks checks;          ///< If one of these fails, the values are wrong.
  const char* path = nullptr;  ///< If its values came from other ranks, by what, for `explain`.

  /// Keeps foreign memory alive. The last handle drops it outside the device's lock, since that runs a
  /// deleter.
  std::shared_ptr<const void> owner;
  int exports = 0;
  bool foreign = false;  ///< `buffer` is not the pool's.
  bool read_only = false;
  bool reads_shared = false;  ///< It is pending, and depends on shared memory. No user has it yet.

  std::uint64_t capture;  ///< The number of the capture that made it, if it has elements, or 0.

  int handles = 0;                     ///< The arrays through which a user can reach it.
  int fusions = 0;                     ///< The evaluations that have computed it without storing it.
  std::uint64_t last_fusion = 0;       ///< The number of the last one.
  mutable std::size_t walk_place = 0;  ///< See `place_in`.

 private:
  friend class NodePtr;
  friend NodePtr make_node(Kind kind, DType dtype, const Shape& shape);

  Node(Kind kind, DType dtype, const Shape& shape, std::int64_t size);
  ~Node() {
    if (input_count_ > 0) drop_inputs();
  }

  [[nodiscard]] bool may_have_faulted() const;
  static void link(Edge& edge);
  static void unlink(Edge& edge);

  // Most of a node's size. Only the first `input_count_` exist, so a node pays for no more than it has.
  union {
    std::array<Edge, 3> inputs_;
  };
  std::size_t input_count_ = 0;
  Edge* readers_ = nullptr;
  Weight weight_;
  std::size_t bytes_;
  std::size_t pointers_ = 0;
  std::shared_ptr<Node> watched_;  ///< Owns nothing.
};

inline NodePtr::NodePtr(Node* node) : node_(node) {
  if (node_ != nullptr) ++node_->pointers_;
}

inline NodePtr::~NodePtr() {
  if (node_ != nullptr && --node_->pointers_ == 0) destroy(node_);
}

/// A node without elements has nothing to wait for, so it is stored from the start.
[[nodiscard]] NodePtr make_node(Node::Kind kind, DType dtype, const Shape& shape);

/// Where `node` is in the list of those that a walk has met, to which it is added if it is new. It takes no
/// search, as long as no other walk comes in between.
template <class List, class Pointer>
std::size_t place_in(List& met, const Pointer& node) {
  if (node->walk_place >= met.size() || met[node->walk_place] != node) {
    node->walk_place = met.size();
    met.emplace_back(node);
  }
  return node->walk_place;
}

/// The pending work behind some nodes, in which all that they share counts once.
struct ExactCount {
  explicit ExactCount(std::span<const Node* const> nodes);

  int operations = 0;
  int leaves = 0;
  double leaf_bytes = 0;
  double orphan_bytes = 0;  ///< That part of `leaf_bytes` below them which no user can reach.
};

/// Whether it has all the elements of its node, in their order.
[[nodiscard]] bool is_whole(const Window& window);

/// A pending, dense copy.
[[nodiscard]] NodePtr make_copy(Window source);

}  // namespace phalanx::exec
