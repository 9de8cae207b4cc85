#include "backend/wgpu/memory.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/rounding.hpp"

namespace phalanx::backend::wgpu {
namespace {

constexpr std::size_t kStagingBytes = 8 << 20;

}  // namespace

Transfers::Transfers(Connection& connection, Batch& batch)
    : connection_(connection),
      batch_(batch),
      loop_flag_(connection.buffer(kStorageUsage | kSourceUsage, kWord)),
      staging_(connection.buffer(kMapReadUsage | kTargetUsage, kWord + kStagingBytes)) {}

void Transfers::upload(const Allocation& to, std::size_t offset, std::span<const std::byte> from) {
  batch_.flush();
  while (!from.empty()) {
    const std::size_t skip = offset % kWord;
    std::size_t done = std::min(from.size(), kWord - skip);
    if (done < kWord) {
      const Binding place = to.first_part(offset - skip, kWord);
      std::array<std::byte, kWord> word{};
      read(word, place, 0);
      std::ranges::copy(from.first(done), word.begin() + skip);
      write(place, word.data());
    } else {
      const Binding place = to.first_part(offset, std::min(from.size() / kWord * kWord, kStagingBytes));
      write(place, from.data());
      done = place.bytes;
    }
    offset += done;
    from = from.subspan(done);
  }
}

void Transfers::write(const Binding& to, const std::byte* from) {
  api().write(connection_.queue, to.buffer, to.offset, from, to.bytes);
  connection_.check("wgpuQueueWriteBuffer");
  connection_.submit(batch_.new_encoder());
  // The newest write may go on while the next is prepared.
  connection_.wait(connection_.submitted() - 1);
}

void Transfers::download(std::span<std::byte> to, const Allocation& from, std::size_t offset) {
  batch_.flush();
  while (!to.empty()) {
    const std::size_t skip = offset % kWord;
    const std::size_t bytes = core::whole_units(skip + to.size(), kWord);
    const Binding place = from.first_part(offset - skip, std::min(bytes, kStagingBytes));
    const std::size_t done = std::min(to.size(), place.bytes - skip);
    read(to.first(done), place, skip);
    offset += done;
    to = to.subspan(done);
  }
}

void Transfers::copy(const Allocation& to, std::size_t to_offset, const Allocation& from,
                     std::size_t from_offset, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const Binding target = to.first_part(to_offset + done, bytes - done);
    const Binding source = from.first_part(from_offset + done, target.bytes);
    batch_.copy(target, source);
    done += source.bytes;
  }
}

void Transfers::read(std::span<std::byte> to, const Binding& from, std::size_t skip) {
  const Object encoder = batch_.new_encoder();
  api().copy(encoder.get(), from.buffer, from.offset, staging_.get(), 0, from.bytes);
  api().copy(encoder.get(), loop_flag_.get(), 0, staging_.get(), from.bytes, kWord);
  connection_.submit(encoder);
  // A wait that is cancelled must not leave the buffer mapped, so mapping comes after it.
  connection_.wait(connection_.submitted());
  StatusCallback mapped{.user = &map_status_};
  mapped.function = [](std::uint32_t status, Text, void* user, void*) {
    *static_cast<std::uint32_t*>(user) = status;
  };
  map_status_ = 0;
  connection_.poll_after([&] { api().map(staging_.get(), kReadMode, 0, from.bytes + kWord, mapped); });
  if (const auto error = connection_.take_error(); error || map_status_ != kMapped)
    connection_.lose("wgpuBufferMapAsync", error.value_or("a result could not be read"));
  const auto* bytes =
      static_cast<const std::byte*>(api().mapped_range(staging_.get(), 0, from.bytes + kWord));
  const bool cut_short = bytes[from.bytes] != std::byte{0};
  if (!cut_short) std::memcpy(to.data(), bytes + skip, to.size());
  api().unmap(staging_.get());
  if (cut_short) {
    connection_.lose(
        "wgpuQueueSubmit",
        "this driver ended a kernel's loops early, after 65,535 rounds; use Mesa 25 or later, or the CPU");
  }
}

}  // namespace phalanx::backend::wgpu
