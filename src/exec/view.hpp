// What an Array points to: a node or a source, seen through a layout.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/access.hpp"
#include "core/function_ref.hpp"
#include "core/recycler.hpp"
#include "exec/context.hpp"
#include "exec/new_arrays.hpp"
#include "exec/node.hpp"
#include "exec/source.hpp"

namespace phalanx::detail {

/// Constructors and `resolve` need the device's lock. The destructor takes it.
class View {
 public:
  View(exec::Context& context, exec::Window window);
  /// All its elements.
  View(exec::Context& context, exec::NodePtr node);
  /// `layout` has elements.
  View(exec::Context& context, DType dtype, std::shared_ptr<exec::Source> source, const core::Layout& layout);
  /// Another view of the same storage. `dtype` is that of the storage, or complex with such parts.
  View(const View& parent, DType dtype, const core::Layout& layout);
  ~View();
  View(const View&) = delete;
  View& operator=(const View&) = delete;

  [[nodiscard]] exec::Context& context() const { return context_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const core::Layout& layout() const { return layout_; }
  /// Whether it repeats elements, or was taken from a view that does. Such a view must not be written to.
  [[nodiscard]] bool is_broadcast() const { return is_of_broadcast_ || layout_.repeats(); }

  /// The node that has its elements now. The layout has the same shape, but for a source, other strides.
  /// No node is complex: a complex view gives the window of its parts, which has one more axis, of 2.
  /// Inside a capture, it is always a node of that capture.
  [[nodiscard]] exec::Window resolve(bool to_write = false) const;
  /// The node of that window.
  [[nodiscard]] exec::NodePtr resolve_node() const;
  /// It needs no lock, since that never changes.
  [[nodiscard]] bool is_read_only() const { return node_ && node_->read_only; }
  /// Null for a view of a source. It needs no lock, since that never changes.
  [[nodiscard]] const exec::Node* own_node() const { return node_.get(); }
  /// Null unless its elements come from outside the device.
  [[nodiscard]] exec::Source* source() const { return source_.get(); }

 private:
  exec::Context& context_;
  DType dtype_;
  bool is_of_broadcast_ = false;
  core::Layout layout_;
  exec::NodePtr node_;  ///< Null for a view of a source.
  std::shared_ptr<exec::Source> source_;
  mutable exec::PiecePtr piece_;
};

}  // namespace phalanx::detail

namespace phalanx::exec {

using detail::View;

[[nodiscard]] inline const View& view_of(const Array& array) { return detail::Access::view(array); }

using ViewPtr = std::shared_ptr<const View>;

/// Unlike an Array, the result can be moved, which spares atomic operations.
template <class... Arguments>
[[nodiscard]] ViewPtr make_view(Arguments&&... arguments) {
  ViewPtr view = std::allocate_shared<View>(core::Recycler<View>(), std::forward<Arguments>(arguments)...);
  NewArrays::note(view);
  return view;
}

template <class... Arguments>
[[nodiscard]] Array make_array(Arguments&&... arguments) {
  return detail::Access::array(make_view(std::forward<Arguments>(arguments)...));
}

[[nodiscard]] core::SmallVector<const Array*, 8> list_of(const std::vector<Array>& arrays);

/// Calls `visit` with the nodes of the arrays on each device, through `locked_cancellably`.
void for_each_device(std::span<const Array* const> arrays,
                     core::FunctionRef<void(Context&, std::span<const NodePtr>)> visit);

}  // namespace phalanx::exec
