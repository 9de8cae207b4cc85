#include "backend/cuda_hip/spill_streams.hpp"

#include <algorithm>

#include <phalanx/errors.hpp>

#include "backend/loss.hpp"

namespace phalanx::backend::cuda_hip {
namespace {

/// A sixteenth, in whole pages. With less than a page, the cost of starting a copy would show.
std::size_t chunk_bytes(std::size_t bytes) {
  constexpr std::size_t kPage = 2 << 20;
  return std::max<std::size_t>((bytes + (8 * kPage)) / (16 * kPage), 1) * kPage;
}

MarkedRanges::Range range_of(const void* memory, std::size_t bytes) {
  return {static_cast<const std::byte*>(memory), bytes};
}

Address address_of(MarkedRanges::Range range) {
  return Address{reinterpret_cast<std::uintptr_t>(range.data())};
}

}  // namespace

std::byte* SpillStreams::allocate_host(std::size_t bytes) {
  const Driver& driver = queue_.driver();
  const Current current = queue_.enter();
  if (!room_.take(bytes)) return nullptr;
  void* memory = nullptr;
  return queue_.fits(driver.host_allocate, &memory, bytes, 0U) ? static_cast<std::byte*>(memory) : nullptr;
}

void SpillStreams::free_host(std::byte* memory) noexcept {
  ignoring_loss([&] {
    const Current current = queue_.enter();
    out_.drain();
    in_.drain();
    queue_.call(queue_.driver().host_free, memory);
  });
}

HostLink::Mark SpillStreams::mark() {
  const Current current = queue_.enter();
  return work_.mark();
}

HostLink::Mark SpillStreams::evict(std::byte* host, Handle block, std::size_t bytes, Mark last_use,
                                   bool is_there) {
  const Current current = queue_.enter();
  if (last_use == 0 || last_use > work_.last()) last_use = work_.mark();
  if (!is_there) {
    try {
      out_.follow(work_, last_use);
      copy_out(host, range_of(block, bytes));
    } catch (...) {
      abandon();
      throw;
    }
  }
  vacated_.note(range_of(block, bytes), last_use);
  return out_.last();
}

void SpillStreams::restore(Handle block, const std::byte* host, std::size_t bytes, Mark filled) {
  const Current current = queue_.enter();
  const Range range = range_of(block, bytes);
  const Mark last_use = vacated_.covers(range) ? vacated_.latest(range) : kNow;
  vacated_.erase(range);
  try {
    in_.follow(work_, last_use);
    in_.follow(out_, filled);
    copy_in(range, host);
    work_.follow(in_, in_.last());
  } catch (...) {
    abandon();
    throw;
  }
}

void SpillStreams::claim(Handle block, std::size_t bytes) {
  const Range range = range_of(block, bytes);
  vacated_.erase(range);
  const Mark read = leaving_.latest(range);
  if (work_.has_followed(out_, read)) return;
  const Current current = queue_.enter();
  work_.follow(out_, read);
}

void SpillStreams::await(Mark filled) {
  const Current current = queue_.enter();
  out_.await(filled);
}

void SpillStreams::settle() {
  for (const MarkedStream* each : {&work_, &out_, &in_}) each->drain();
  for (MarkedRanges* each : {&vacated_, &leaving_, &arriving_}) each->clear();
}

void* SpillStreams::stream_of(Timeline::Lane lane) {
  if (lane == Timeline::Lane::Work) return work_.stream();
  return lane == Timeline::Lane::ToHost ? out_.stream() : in_.stream();
}

void SpillStreams::copy_out(std::byte* host, Range block) {
  const std::size_t step = chunk_bytes(block.size());
  for (std::size_t done = 0; done < block.size(); done += step) {
    const Range chunk = block.subspan(done, std::min(step, block.size() - done));
    out_.follow(in_,
                std::max(arriving_.latest(chunk), arriving_.latest(range_of(host + done, chunk.size()))));
    if (done == 0) timeline_.restart(Timeline::Lane::ToHost);
    queue_.call(queue_.driver().download, host + done, address_of(chunk), chunk.size(), out_.stream());
    leaving_.note(chunk, out_.mark());
  }
}

void SpillStreams::copy_in(Range block, const std::byte* host) {
  const std::size_t step = chunk_bytes(block.size());
  for (std::size_t done = 0; done < block.size(); done += step) {
    const Range chunk = block.subspan(done, std::min(step, block.size() - done));
    in_.follow(out_, leaving_.latest(chunk));
    if (done == 0) timeline_.restart(Timeline::Lane::FromHost);
    queue_.call(queue_.driver().upload, address_of(chunk), host + done, chunk.size(), in_.stream());
    const Mark copied = in_.mark();
    arriving_.note(chunk, copied);
    arriving_.note(range_of(host + done, chunk.size()), copied);
  }
}

void SpillStreams::abandon() const noexcept {
  try {
    out_.drain();
    in_.drain();
  } catch (const GpuError&) {
    // The first failure is the one to report.
  }
}

}  // namespace phalanx::backend::cuda_hip
