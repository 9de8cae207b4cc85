#include "exec/orphans.hpp"

#include <algorithm>
#include <new>

#include "exec/readers.hpp"
#include "exec/recording.hpp"
#include "exec/runner.hpp"

namespace phalanx::exec {
namespace {

/// A smaller node takes about as much memory as the result that would replace it.
constexpr std::size_t kLeastBytes = 2048;
/// With memory to spare, this much is never worth breaking up a fused kernel for.
constexpr std::size_t kTolerated = 256 << 20;

}  // namespace

void Orphans::note(Node& node) noexcept {
  if (node.handles > 0 || node.capture != 0 || node.is_pending() || node.readers() == nullptr ||
      node.bytes() < kLeastBytes)
    return;
  if (nodes_.size() >= prune_at_) prune();
  try {
    nodes_.push_back(node.watch());
    noted_bytes_ += node.bytes();
  } catch (const std::bad_alloc&) {
    return;  // The node is still freed once its readers are.
  }
}

std::size_t Orphans::prune() {
  std::erase_if(nodes_, [](const std::weak_ptr<Node>& node) { return node.expired(); });
  prune_at_ = (2 * nodes_.size()) + 16;
  std::size_t bytes = 0;
  for (const std::weak_ptr<Node>& node : nodes_) bytes += node.lock()->bytes();
  return bytes;
}

void Orphans::limit() {
  const memory::Pool& pool = context_.pool;
  if (noted_bytes_ <= std::min(pool.headroom(), kTolerated) / 2) return;
  noted_bytes_ = 0;
  const std::size_t held = prune();
  if (held > std::min(pool.headroom(), std::max(kTolerated, pool.live() - std::min(held, pool.live()))))
    release();
}

bool Orphans::release() {
  const Recording::Pause pause;
  std::vector<Edge*> edges;
  for (const std::weak_ptr<Node>& entry : nodes_) {
    if (const Node* node = entry.lock().get()) add_readers(edges, *node);
  }
  const std::size_t before = context_.pool.live();
  for (NodePtr& reader : visible_readers(std::move(edges))) {
    if (!reader->is_pending() || reader->recount() < 2 * static_cast<double>(reader->bytes())) continue;
    try {
      Runner(context_).store({std::move(reader)});
    } catch (const Error&) {
      continue;  // Nobody asked for this array yet. It stays pending, and its error comes when somebody does.
    }
  }
  return context_.pool.live() < before;
}

}  // namespace phalanx::exec
