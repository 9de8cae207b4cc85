#include "dist/gpu/depot.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "dist/gpu/choice.hpp"
#include "exec/locked.hpp"

namespace phalanx::dist::gpu {
namespace {

/// A driver would share a smaller allocation together with its neighbours.
constexpr std::size_t kPage = 2 << 20;
constexpr std::size_t kMostBytes = 32 << 20;
constexpr std::size_t kPartsOfBudget = 16;
constexpr std::size_t kPartsOfRoom = 4;

/// Depots move between lists, so that giving one back allocates nothing.
struct Shelf {
  std::mutex mutex;
  std::list<Depot> depots;
};

Shelf& shelf() {
  static auto& shelf = *new Shelf;
  return shelf;
}

}  // namespace

std::size_t Depot::most_bytes(Device device) {
  exec::Context& context = exec::context(device);
  const exec::Lock lock(context.mutex);
  const std::size_t spare =
      std::min(context.pool.capacity() / kPartsOfBudget, context.pool.headroom() / kPartsOfRoom);
  return std::clamp(spare / kPage * kPage, kPage, kMostBytes);
}

std::shared_ptr<Depot> Depot::borrow(Device device) {
  const auto give_back = [](std::list<Depot>* loan) {
    const std::unique_ptr<std::list<Depot>> owned(loan);
    if (loan->empty() || !loan->front().key_) return;
    const std::scoped_lock lock(shelf().mutex);
    shelf().depots.splice(shelf().depots.begin(), *loan);
  };
  const std::shared_ptr<std::list<Depot>> loan(new std::list<Depot>, give_back);
  {
    const std::scoped_lock lock(shelf().mutex);
    std::list<Depot>& depots = shelf().depots;
    const auto found =
        std::ranges::find(depots, device, [](const Depot& depot) { return depot.context_.device; });
    if (found != depots.end()) loan->splice(loan->end(), depots, found);
  }
  if (loan->empty()) loan->emplace_back(device, most_bytes(device), memory::Placement::Alone);
  return {loan, &loan->front()};
}

Depot::Depot(Device device, std::size_t bytes, memory::Placement placement)
    : context_(exec::context(device)), bytes_(bytes) {
  try {
    exec::locked(context_, [&] {
      context_.orphans.retrying([&] { buffer_ = context_.pool.allocate(bytes, placement); });
      data_ = static_cast<std::byte*>(buffer_.get());
    });
  } catch (...) {
    // A callback may throw after the memory was taken.
    const exec::Lock lock(context_.mutex);
    buffer_ = {};
    throw;
  }
}

Depot::~Depot() {
  const exec::Lock lock(context_.mutex);
  buffer_ = {};
}

const backend::PeerKey& Depot::key() {
  if (!key_) key_ = peers_of(context_.device).share(data_);
  return *key_;
}

}  // namespace phalanx::dist::gpu
