#include "exec/sharing.hpp"

#include <utility>

#include <phalanx/errors.hpp>

#include "backend/loss.hpp"
#include "core/shapes.hpp"
#include "exec/complex.hpp"
#include "exec/locked.hpp"
#include "exec/recording.hpp"
#include "exec/runner.hpp"
#include "exec/view.hpp"
#include "exec/write.hpp"

namespace phalanx::exec {
namespace {

/// Keeps an array alive and shared.
class Export {
 public:
  Export(const Array& array, std::optional<backend::Stream> consumer)
      : array_(array), on_(view_of(array).context()), interop_(on_.backend->interop()), consumer_(consumer) {}

  void open() {
    locked_cancellably(on_, [&] {
      const Window window = on_.orphans.retrying([&] { return store_for_good(); });
      on_.faults.verify(window.node->checks);
      // The stream's point is noted after the copy that brings a spilled array back.
      memory::Pins pin;
      pin.add(window.node->buffer, true);
      on_.orphans.retrying([&] { pin.fetch(); });
      if (interop_ != nullptr && consumer_) {
        if (window.node->is_shared()) interop_->order(nullptr, interop_->stream());
        interop_->order(interop_->stream(), *consumer_);
      }
      data_ = static_cast<std::byte*>(pin_.hold(window.node->buffer, true)) +
              (static_cast<std::size_t>(window.layout.offset) * itemsize(window.node->dtype));
      node_ = window.node.get();
      ++node_->exports;
      on_.has_shared_memory = true;
    });
  }

  // The consumer may let go while its kernels still run, and the pool may hand the block out at once.
  ~Export() {
    if (node_ == nullptr) return;
    backend::ignoring_loss([&] {
      if (interop_ != nullptr) await_consumer();
    });
    const Lock lock(on_.mutex);
    --node_->exports;
    pin_.clear();
  }

  Export(const Export&) = delete;
  Export& operator=(const Export&) = delete;

  [[nodiscard]] void* data() const { return data_; }

 private:
  Window store_for_good() {
    const View& view = view_of(array_);
    if (view.source() != nullptr) view.source()->gather(on_);
    const Window window = view.resolve();
    Runner(on_).store({window.node});
    protect_readers(on_, window);
    return window;
  }

  void await_consumer() {
    // A stream of the consumer's own may have been destroyed by now, so it cannot be named.
    if (consumer_ && *consumer_ != nullptr && *consumer_ != interop_->stream()) return interop_->finish_all();
    const Lock lock(on_.mutex);
    interop_->order(nullptr, interop_->stream());
  }

  Array array_;
  Context& on_;
  backend::Interop* interop_;
  std::optional<backend::Stream> consumer_;
  Node* node_ = nullptr;  ///< The array keeps it alive.
  memory::Pins pin_;
  void* data_ = nullptr;
};

}  // namespace

backend::Interop* interop(Device device) { return context(device).backend->interop(); }

bool can_share(Device device) { return context(device).traits.host_memory || interop(device) != nullptr; }

Array adopt(Device device, DType dtype, void* data, core::Layout layout, bool read_only,
            std::shared_ptr<const void> owner) {
  if (core::is_complex(dtype)) {
    return as_complex(adopt(device, core::real_dtype(dtype), data, real_layout(dtype, layout), read_only,
                            std::move(owner)));
  }
  Context& on = context(device);
  const auto size = static_cast<std::int64_t>(itemsize(dtype));
  const core::Range range = layout.range();
  std::byte* start = static_cast<std::byte*>(data) + (range.first * size);
  // On a GPU the node starts early enough to be aligned, and the array is a view of it like any other slice.
  // A driver's allocations are aligned too, so it stays inside one.
  const auto lead = static_cast<std::int64_t>(
      on.traits.host_memory ? 0 : reinterpret_cast<std::uintptr_t>(start) % backend::Interop::kAlignment);
  layout.offset += (lead / size) - range.first;
  const bool dense = layout.offset == 0 && layout.is_contiguous();

  // To a capture it is like any array that the function closes over.
  const Recording::Pause pause;
  const Lock lock(on.mutex);
  const NodePtr node =
      make_node(Node::Kind::Stored, dtype, dense ? layout.shape : Shape{layout.range().last + 1});
  node->buffer = memory::Buffer(start - lead);
  node->foreign = true;
  on.has_shared_memory = true;
  node->read_only = read_only;
  Array result = make_array(on, Window{node, std::move(layout)});
  node->owner = std::move(owner);
  return result;
}

std::shared_ptr<void> expose(const Array& x, std::optional<backend::Stream> consumer) {
  refuse_in_capture("sharing an array with another library");
  const auto held = std::make_shared<Export>(x, consumer);
  held->open();
  return {held, held->data()};
}

bool is_part_of_file(const Array& x) {
  const View& view = view_of(x);
  const Lock lock(view.context().mutex);
  return view.source() != nullptr &&
         view.source()->has_more_outside(real_layout(view.dtype(), view.layout()));
}

bool is_read_only(const Array& x) { return view_of(x).is_read_only(); }

std::shared_ptr<void> keep_in_place(const Array& x) {
  struct Kept {
    explicit Kept(Context& context) : context(context) {}
    ~Kept() {
      const Lock lock(context.mutex);
      pin.clear();
      node.reset();
    }
    Kept(const Kept&) = delete;
    Kept& operator=(const Kept&) = delete;

    Context& context;
    NodePtr node;
    memory::Pins pin;
  };
  const auto kept = std::make_shared<Kept>(view_of(x).context());
  locked(kept->context, [&] {
    kept->node = view_of(x).resolve().node;
    kept->pin.add(kept->node->buffer, false);
  });
  return kept;
}

}  // namespace phalanx::exec
