// Allocations on a wgpu device, and copies from and to them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "backend/wgpu/batch.hpp"

namespace phalanx::backend::wgpu {

/// What a Handle points to. Each part but the last is as large as a binding may be.
struct Allocation {
  std::vector<Object> parts;
  std::size_t part_bytes;
  std::size_t bytes;

  /// As much of a range as lies in its first part.
  [[nodiscard]] Binding first_part(std::size_t offset, std::size_t length) const {
    const std::size_t within = offset % part_bytes;
    return {parts[offset / part_bytes].get(), within, std::min(length, part_bytes - within)};
  }
};

/// wgpu copies only whole words, and through buffers of its own. These copies take any range, and bound
/// those.
class Transfers {
 public:
  Transfers(Connection& connection, Batch& batch);

  void upload(const Allocation& to, std::size_t offset, std::span<const std::byte> from);
  /// Loses the device if a kernel has reported a loop that was cut short.
  void download(std::span<std::byte> to, const Allocation& from, std::size_t offset);

  /// Offsets and the length are whole words.
  void copy(const Allocation& to, std::size_t to_offset, const Allocation& from, std::size_t from_offset,
            std::size_t bytes);

  /// Where kernels report a loop that was cut short.
  [[nodiscard]] Binding loop_flag() const { return {loop_flag_.get(), 0, kWord}; }

 private:
  static constexpr std::size_t kWord = 4;

  /// `from` is whole words.
  void write(const Binding& to, const std::byte* from);
  /// Fills `to` from `skip` bytes into `from`, which is whole words.
  void read(std::span<std::byte> to, const Binding& from, std::size_t skip);

  Connection& connection_;
  Batch& batch_;
  Object loop_flag_;
  Object staging_;
  std::uint32_t map_status_ = 0;
};

}  // namespace phalanx::backend::wgpu
