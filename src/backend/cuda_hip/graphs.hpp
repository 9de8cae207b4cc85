// The vendors' own graphs, made by capturing a stream.
#pragma once

#include <memory>
#include <span>

#include "backend/backend.hpp"
#include "backend/cuda_hip/modules.hpp"

namespace phalanx::backend::cuda_hip {

/// The steps are captured on a stream of their own, since other threads use the main one without the lock.
class Graphs {
 public:
  Graphs(const Queue& queue, Modules& modules) : queue_(queue), modules_(modules) {}

  /// As Backend::as_graph. It waits for the device first, and may call the steps more than once.
  [[nodiscard]] Work build(std::span<const Work> steps);

 private:
  using Owned = std::unique_ptr<void, int (*)(void*)>;

  /// Null if the capture was spoilt, unless `is_last_try`.
  [[nodiscard]] Owned capture(std::span<const Work> steps, bool is_last_try);

  const Queue& queue_;
  Modules& modules_;
  void* stream_ = nullptr;
};

}  // namespace phalanx::backend::cuda_hip
