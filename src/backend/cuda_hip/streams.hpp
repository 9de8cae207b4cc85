// Orders a device's stream with those of other libraries.
#pragma once

#include "backend/cuda_hip/queue.hpp"
#include "backend/cuda_hip/vendor_peers.hpp"
#include "backend/interop.hpp"

namespace phalanx::backend::cuda_hip {

class Streams final : public Interop {
 public:
  explicit Streams(const Queue& queue) : queue_(queue) {}
  ~Streams() override;
  Streams(const Streams&) = delete;
  Streams& operator=(const Streams&) = delete;

  [[nodiscard]] Stream stream() const override { return queue_.main_stream(); }
  [[nodiscard]] Stream dlpack_stream(std::intptr_t number) const override;
  [[nodiscard]] bool holds(const void* address) const override;
  void order(Stream first, Stream next) override;
  void finish() const override;
  void finish_all() const override;
  [[nodiscard]] Peers* peers() override { return peers_.get(); }

 private:
  const Queue& queue_;
  const std::unique_ptr<Peers> peers_ = vendor_peers(queue_);
  /// One serves every call of `order`, since a wait keeps the point at which it was recorded then.
  void* event_ = nullptr;
};

}  // namespace phalanx::backend::cuda_hip
