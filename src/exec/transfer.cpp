#include "exec/transfer.hpp"

#include <algorithm>
#include <vector>

#include <phalanx/eval.hpp>

#include "exec/complex.hpp"
#include "exec/graph.hpp"
#include "exec/locked.hpp"
#include "exec/recording.hpp"
#include "exec/runner.hpp"
#include "exec/shared_reads.hpp"
#include "exec/view.hpp"

namespace phalanx::exec {
namespace {

/// Stores the node of `x` if all of it is wanted, and says whether the elements of `x` now lie in order in
/// memory. A part of a pending node is computed by itself.
bool settle(const Array& x) {
  Context& on = view_of(x).context();
  bool ready = false;
  locked_cancellably(on, [&] {
    const Window window = view_of(x).resolve();
    SharedAccess(on).cover(*window.node);
    if (x.size() >= window.node->size || window.node->kind == Node::Kind::Read)
      evaluate(on, std::span(&window.node, 1));
    ready = !window.node->is_pending() && window.layout.is_contiguous();
  });
  return ready;
}

/// Whether it is still in its file, from where each part can come by itself.
bool is_unread(const Array& x) {
  return locked(view_of(x).context(), [&] { return view_of(x).resolve().node->kind == Node::Kind::Read; });
}

/// False if another thread's write to a source has moved the elements since `settle`.
bool copy_out(const Array& x, std::span<std::byte> out) {
  Context& on = view_of(x).context();
  wait(on);
  return locked(on, [&] {
    const Window window = view_of(x).resolve();
    if (window.node->is_pending() || !window.layout.is_contiguous()) return false;
    on.faults.verify(window.node->checks);
    on.pool.download(out, window.node->buffer,
                     static_cast<std::size_t>(window.layout.offset) * itemsize(x.dtype()));
    return true;
  });
}

void download_whole(const Array& x, std::span<std::byte> out) {
  if (settle(x) && copy_out(x, out)) return;
  const Array dense = cast(x, x.dtype());
  eval(dense);
  copy_out(dense, out);
}

/// Parts that are not contiguous need a copy on the device, which should fit even under a tight budget.
void for_each_part(const Array& x, const std::function<void(const Array&)>& visit) {
  constexpr std::size_t kLeastBytes = 64 << 10;
  Context& on = view_of(x).context();
  std::size_t bytes = 0;
  {
    const Lock lock(on.mutex);
    bytes = std::clamp(on.pool.headroom() / 2, kLeastBytes, kStagingBytes);
  }
  core::for_each_part(layout_of(x), static_cast<std::int64_t>(bytes / itemsize(x.dtype())),
                      [&](const core::Layout& part) { visit(with_layout(x, part)); });
}

}  // namespace

void refuse_host_read() {
  refuse_in_capture("reading values on the host, as printing, `item`, masks and most of linalg do,");
}

void upload(const Array& x, std::size_t offset, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  Context& on = view_of(x).context();
  wait(on);
  locked(on, [&] {
    on.orphans.retrying([&] { on.pool.upload(view_of(x).resolve().node->buffer, offset, bytes); });
  });
}

void download(const Array& x, std::span<std::byte> out) {
  refuse_host_read();
  if (core::is_complex(x.dtype())) return download(as_real(x), out);
  if (out.empty() || (settle(x) && copy_out(x, out))) return;
  for_each_part(x, [&](const Array& part) {
    download_whole(part, out.first(part.nbytes()));
    out = out.subspan(part.nbytes());
  });
}

void download_parts(const Array& x, const std::function<void(std::span<const std::byte>)>& take) {
  refuse_host_read();
  if (core::is_complex(x.dtype())) return download_parts(as_real(x), take);
  if (x.size() == 0) return;
  if (!is_unread(x)) settle(x);
  std::vector<std::byte> staging;
  for_each_part(x, [&](const Array& part) {
    staging.resize(part.nbytes());
    download_whole(part, staging);
    take(staging);
  });
}

}  // namespace phalanx::exec
