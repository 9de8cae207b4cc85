// How work uses memory that other code can change unseen. The caller holds the device's lock.
#pragma once

#include "exec/context.hpp"
#include "exec/node.hpp"

namespace phalanx::exec {

/// Puts the work that is started while it lives in order with the default stream of a GPU, before and after,
/// once it is told of a node that is shared or reads one.
class SharedAccess {
 public:
  explicit SharedAccess(Context& context) : context_(context) {}
  ~SharedAccess();
  SharedAccess(const SharedAccess&) = delete;
  SharedAccess& operator=(const SharedAccess&) = delete;

  void cover(const Node& node);

 private:
  Context& context_;
  backend::Interop* interop_ = nullptr;  ///< Set by the first shared node.
};

/// Ends the dependence of a new node on shared memory: evaluates it, or if it is larger than those operands,
/// gives it copies of them.
void read_shared_now(Context& context, const NodePtr& node);

/// Whether two different nodes have bytes in common within these windows, as two imports of one memory do.
[[nodiscard]] bool are_aliases(const Window& a, const Window& b);

/// Whether `value` is, or reads, another node in the memory of `target`.
[[nodiscard]] bool reads_alias(Node& value, Node& target);

}  // namespace phalanx::exec
