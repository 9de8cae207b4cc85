#include "exec/view.hpp"

#include <algorithm>
#include <utility>

#include <phalanx/errors.hpp>

#include "backend/interop.hpp"
#include "backend/loss.hpp"
#include "core/shapes.hpp"
#include "exec/complex.hpp"
#include "exec/locked.hpp"
#include "exec/recording.hpp"

namespace phalanx::detail {

View::View(exec::Context& context, exec::Window window)
    : context_(context),
      dtype_(window.node->dtype),
      layout_(std::move(window.layout)),
      node_(std::move(window.node)) {
  ++node_->handles;
}

View::View(exec::Context& context, exec::NodePtr node)
    : context_(context),
      dtype_(node->dtype),
      layout_(core::Layout::dense(node->shape)),
      node_(std::move(node)) {
  ++node_->handles;
}

View::View(exec::Context& context, DType dtype, std::shared_ptr<exec::Source> source,
           const core::Layout& layout)
    : context_(context),
      dtype_(dtype),
      layout_(layout),
      source_(std::move(source)),
      piece_(source_->piece_for(layout, nullptr)) {}

View::View(const View& parent, DType dtype, const core::Layout& layout)
    : context_(parent.context_), dtype_(dtype), is_of_broadcast_(parent.is_broadcast()), layout_(layout) {
  if (core::element_count(layout.shape) == 0) {
    node_ = exec::make_node(exec::Node::Kind::Stored, core::real_dtype(dtype_), layout.shape);
    layout_ = core::Layout::dense(layout.shape);
  } else if (parent.source_) {
    piece_ = parent.source_->piece_for(exec::real_layout(dtype_, layout), parent.piece_);
    source_ = parent.source_;
  } else {
    node_ = parent.node_;
  }
  if (node_) ++node_->handles;
}

View::~View() {
  // Its deleter may take the GIL or use this device, so it must outlive the lock.
  std::shared_ptr<const void> owner;
  bool ends_import = false;
  {
    const exec::Lock lock(context_.mutex);
    if (node_) {
      ends_import = --node_->handles == 0 && node_->foreign;
      if (ends_import) owner = std::move(node_->owner);
      if (node_->readers() != nullptr) context_.orphans.note(*node_);
    }
    node_.reset();
    piece_.reset();
    source_.reset();
  }
  const backend::Interop* interop = ends_import ? context_.backend->interop() : nullptr;
  backend::ignoring_loss([&] {
    // The owner may reuse the memory in a stream that we know nothing of.
    if (interop != nullptr) interop->finish();
  });
}

exec::Window View::resolve(bool to_write) const {
  if (to_write && is_read_only())
    throw ValueError("this array is in memory that was shared as read-only; copy it first to write to it");
  exec::Recording* recording = exec::Recording::current();
  if (node_ && node_->capture != 0 && node_->capture != exec::Recording::current_id()) {
    throw InvalidState(
        "this array was made inside a capture, and has values only there; return it from the function, or "
        "write it into an array that the function closes over");
  }
  exec::Window window{node_, core::is_complex(dtype_) ? exec::real_layout(dtype_, layout_) : layout_};
  if (source_) {
    const exec::Recording::Pause pause;
    // A graph needs the elements to stay in one node.
    if (recording != nullptr) source_->gather(context_);
    window = source_->resolve(context_, window.layout, piece_, to_write);
  }
  if (recording == nullptr || window.node->size == 0) return window;
  if (window.node->capture == 0) window.node = recording->close_over(window.node);
  if (to_write) recording->note_write(*window.node);
  return window;
}

exec::NodePtr View::resolve_node() const {
  return node_ && node_->capture == 0 && exec::Recording::current() == nullptr ? node_ : resolve().node;
}

}  // namespace phalanx::detail

namespace phalanx::exec {

core::SmallVector<const Array*, 8> list_of(const std::vector<Array>& arrays) {
  core::SmallVector<const Array*, 8> list;
  for (const Array& array : arrays) list.push_back(&array);
  return list;
}

void for_each_device(std::span<const Array* const> arrays,
                     core::FunctionRef<void(Context&, std::span<const NodePtr>)> visit) {
  core::SmallVector<Context*, 4> contexts;
  for (const Array* array : arrays) {
    Context* context = &view_of(*array).context();
    if (std::ranges::find(contexts, context) == contexts.end()) contexts.push_back(context);
  }
  for (Context* context : contexts) {
    locked_cancellably(*context, [&] {
      NodeList nodes;
      for (const Array* array : arrays) {
        if (&view_of(*array).context() == context) nodes.push_back(view_of(*array).resolve_node());
      }
      visit(*context, nodes);
    });
  }
}

}  // namespace phalanx::exec
