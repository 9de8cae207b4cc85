#include "exec/holds.hpp"

#include <cstring>

#include <phalanx/eval.hpp>

#include "core/dtypes.hpp"
#include "exec/complex.hpp"
#include "exec/graph.hpp"
#include "exec/locked.hpp"
#include "exec/view.hpp"

namespace phalanx::exec {
namespace {

/// Null unless the elements lie in order in host memory. The caller holds the lock.
std::byte* host_address(const Context& on, const Node& node, const core::Layout& layout) {
  if (!on.traits.host_memory || node.is_pending() || node.size == 0 || !layout.is_contiguous())
    return nullptr;
  return static_cast<std::byte*>(node.buffer.get()) +
         (static_cast<std::size_t>(layout.offset) * itemsize(node.dtype));
}

}  // namespace

Holds::~Holds() {
  if (!input_ && !result_) return;
  const Lock lock(context_->mutex);
  pins_.clear();
  if (result_) result_->buffer.become_array(result_->dtype, result_->shape);
  if (result_ && !context_->traits.host_memory) result_->path = path_;
  input_.reset();
  result_.reset();
}

std::byte* Holds::hold_input(const Array& x) {
  eval(x);
  // Open checks are read under the lock, which is no place to wait for a device.
  if (!locked(*context_, [&] { return view_of(x).resolve().node->checks.empty(); })) wait(*context_);
  return locked(*context_, [&] {
    const Window window = view_of(x).resolve();
    context_->faults.verify(window.node->checks);
    pins_.add(window.node->buffer, false);
    input_ = window.node;
    return host_address(*context_, *window.node, window.layout);
  });
}

std::byte* Holds::hold_result(std::optional<Array>& result, DType dtype, const Shape& shape) {
  if (!context_->traits.float64 && !supports(context_->device, dtype))
    throw Unsupported("receiving", dtype, context_->device);
  const bool is_complex = core::is_complex(dtype);
  std::byte* host = nullptr;
  result.reset();
  locked(*context_, [&] {
    result_.reset();
    NodePtr node = is_complex ? make_node(Node::Kind::Stored, core::real_dtype(dtype), with_parts(shape))
                              : make_node(Node::Kind::Stored, dtype, shape);
    // The block keeps the pin with which it starts.
    if (node->size > 0)
      context_->orphans.retrying([&] { node->buffer = context_->pool.allocate(node->bytes()); });
    if (context_->traits.host_memory) host = static_cast<std::byte*>(node->buffer.get());
    result.emplace(make_array(*context_, Window{node, core::Layout::dense(node->shape)}));
    result_ = std::move(node);
  });
  if (is_complex) result.emplace(as_complex(Array(*result)));
  return host;
}

void Holds::copy_input(const Array& x, std::span<std::byte> out) {
  if (out.empty()) return;
  const View& view = view_of(x);
  {
    const Lock lock(context_->mutex);
    const Node* node = core::is_complex(view.dtype()) ? nullptr : view.own_node();
    const std::byte* host = node != nullptr ? host_address(*context_, *node, view.layout()) : nullptr;
    if (host != nullptr && node->checks.empty() && node->capture == 0) {
      std::memcpy(out.data(), host, out.size());
      return;
    }
  }
  x.copy_to(out);
}

}  // namespace phalanx::exec
