// Numbered points in a stream's work, for which other streams can wait.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "backend/cuda_hip/queue.hpp"

namespace phalanx::backend::cuda_hip {

/// Marks count from 1. A fixed ring of events stands for the latest; an older mark counts as the oldest of
/// those, and one that was not given yet counts as now. So a wait may be too long, but never too short.
///
/// Every call needs the device to be current. Its stream and events are made when they are first needed, and
/// last as long as the process.
class MarkedStream {
 public:
  using Mark = std::uint64_t;
  static constexpr Mark kRing = 1024;

  /// Without a stream, it has one of its own.
  explicit MarkedStream(const Queue& queue, void* stream = nullptr) : queue_(queue), stream_(stream) {}

  [[nodiscard]] void* stream();
  /// The point after its work so far.
  Mark mark();
  /// The latest mark, or 0.
  [[nodiscard]] Mark last() const { return last_; }

  /// Makes its later work wait for a point in `other`. Mark 0 is the start, and needs no wait.
  void follow(MarkedStream& other, Mark mark);
  /// Whether `follow` would have nothing to do. This alone does not need the device.
  [[nodiscard]] bool has_followed(const MarkedStream& other, Mark mark) const;
  /// These make the host wait.
  void await(Mark mark);
  void drain() const;

 private:
  /// The first mark from `mark` on that has an event.
  [[nodiscard]] Mark nearest(Mark mark);
  [[nodiscard]] void* event(Mark mark) const { return events_[(mark - 1) % kRing]; }

  const Queue& queue_;
  void* stream_;
  std::vector<void*> events_;
  Mark last_ = 0;
  std::map<const MarkedStream*, Mark> followed_;  ///< What it has waited for already.
};

}  // namespace phalanx::backend::cuda_hip
