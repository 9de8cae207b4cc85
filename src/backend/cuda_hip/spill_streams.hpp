// Copies to and from pinned host memory, on one stream for each direction.
#pragma once

#include "backend/cuda_hip/marked_ranges.hpp"
#include "backend/cuda_hip/marked_stream.hpp"
#include "backend/host_link.hpp"
#include "backend/host_room.hpp"
#include "backend/timeline.hpp"

namespace phalanx::backend::cuda_hip {

/// A block travels in chunks, each of which waits only for the chunks of the other direction that touch its
/// memory. So one block comes in while the block whose place it takes is still going out.
class SpillStreams final : public HostLink {
 public:
  SpillStreams(const Queue& queue, Timeline& timeline) : queue_(queue), timeline_(timeline) {}

  [[nodiscard]] std::byte* allocate_host(std::size_t bytes) override;
  void free_host(std::byte* memory) noexcept override;
  [[nodiscard]] Mark mark() override;
  [[nodiscard]] Mark evict(std::byte* host, Handle block, std::size_t bytes, Mark last_use,
                           bool is_there) override;
  void restore(Handle block, const std::byte* host, std::size_t bytes, Mark filled) override;
  void claim(Handle block, std::size_t bytes) override;
  void await(Mark filled) override;

  /// Waits for the device's work and for all copies, as is needed before any memory goes back to the driver.
  /// This and the next need the device to be current.
  void settle();
  [[nodiscard]] void* stream_of(Timeline::Lane lane);

 private:
  using Range = MarkedRanges::Range;

  void copy_out(std::byte* host, Range block);
  void copy_in(Range block, const std::byte* host);
  /// After a failure, a copy may be running of which there is no note.
  void abandon() const noexcept;

  const Queue& queue_;
  Timeline& timeline_;
  HostRoom room_;
  MarkedStream work_{queue_, queue_.main_stream()};
  MarkedStream out_{queue_};
  MarkedStream in_{queue_};
  MarkedRanges vacated_;   ///< Evicted and not handed out since, with its last use in `work_`.
  MarkedRanges leaving_;   ///< The device's memory that `out_` reads.
  MarkedRanges arriving_;  ///< The host's memory that `in_` reads, and the device's that it writes.
};

}  // namespace phalanx::backend::cuda_hip
