#include "backend/cuda_hip/vendor_peers.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include <phalanx/errors.hpp>

#include "backend/cuda_hip/nccl.hpp"
#include "backend/loss.hpp"
#include "core/exit.hpp"

namespace phalanx::backend::cuda_hip {
namespace {

class VendorPeers final : public Peers {
 public:
  explicit VendorPeers(const Queue& queue) : queue_(queue), driver_(queue.driver()) {}

  // The parts of a divided card share a bus address, and some of AMD's cards have no UUID.
  [[nodiscard]] std::string card() const override {
    const int device = driver_.device(queue_.ordinal());
    Uuid uuid;
    std::array<char, 32> bus{};
    driver_.call(driver_.device_uuid, &uuid, device);
    driver_.call(driver_.device_bus, bus.data(), static_cast<int>(bus.size() - 1), device);
    return std::string(uuid.bytes.data(), uuid.bytes.size()) + bus.data();
  }

  PeerKey share(Handle memory) override {
    const Current current = queue_.enter();
    IpcHandle handle;
    queue_.call(driver_.ipc_export, &handle, Address{reinterpret_cast<std::uintptr_t>(memory)});
    PeerKey key{};
    std::ranges::copy(handle.bytes, key.begin());
    return key;
  }

  // Not every driver lets a process open one handle twice.
  std::shared_ptr<void> open(const PeerKey& key) override {
    const Current current = queue_.enter();
    Address address{};
    {
      const std::scoped_lock lock(mutex_);
      auto found = opened_.find(key);
      if (found == opened_.end()) {
        IpcHandle handle;
        std::copy_n(key.begin(), handle.bytes.size(), handle.bytes.begin());
        queue_.call(driver_.ipc_open, &address, handle, kLazyPeerAccess);
        found = opened_.emplace(key, Opened{address, 0}).first;
      }
      ++found->second.users;
      address = found->second.address;
    }
    return {reinterpret_cast<void*>(address), [this, key](void* /*memory*/) { close(key); }};
  }

  [[nodiscard]] const char* channel_name() const override { return driver_.vendor().channel_name; }

  std::optional<std::string> channel_obstacle() override {
    std::call_once(loaded_, [&] {
      try {
        nccl_ = load_nccl(driver_);
      } catch (const core::LibraryError& error) {
        obstacle_ = error.what();
      }
    });
    return obstacle_;
  }

  PeerKey new_channel_key() override { return new_nccl_key(nccl_, queue_); }

  std::unique_ptr<Channel> join(const PeerKey& key, int size, int rank) override {
    return join_nccl(nccl_, queue_, key, size, rank);
  }

 private:
  struct Opened {
    Address address;
    int users;
  };

  void close(const PeerKey& key) noexcept {
    if (core::is_exiting()) return;
    ignoring_loss([&] {
      const Current current = queue_.enter();
      queue_.call(driver_.stream_synchronize, queue_.main_stream());
      const std::scoped_lock lock(mutex_);
      const auto found = opened_.find(key);
      if (--found->second.users > 0) return;
      queue_.call(driver_.ipc_close, opened_.extract(found).mapped().address);
    });
  }

  const Queue& queue_;
  const Driver& driver_;
  std::mutex mutex_;
  std::map<PeerKey, Opened> opened_;
  std::once_flag loaded_;
  NcclApi nccl_;
  std::optional<std::string> obstacle_;
};

}  // namespace

std::unique_ptr<Peers> vendor_peers(const Queue& queue) { return std::make_unique<VendorPeers>(queue); }

}  // namespace phalanx::backend::cuda_hip
