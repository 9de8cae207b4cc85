// How spilled blocks travel between a GPU and the host.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/kernels.hpp"

namespace phalanx::backend {

/// The copies may run beside the device's work and beside each other. Its device's lock guards it.
class HostLink {
 public:
  /// A point in the device's work, or in the copies to the host. Where one is asked for, kNow is safe.
  using Mark = std::uint64_t;
  static constexpr Mark kNow = ~Mark{0};

  virtual ~HostLink() = default;

  /// Host memory that copies reach quickly. Null if there is none left.
  [[nodiscard]] virtual std::byte* allocate_host(std::size_t bytes) = 0;
  /// Copies may still be using it.
  virtual void free_host(std::byte* memory) noexcept = 0;

  /// The point after the device's work so far.
  [[nodiscard]] virtual Mark mark() = 0;

  /// Copies a block to `host`, once the device's work up to `last_use` and all earlier calls of `restore` are
  /// done. If `is_there`, `host` has the values already, and nothing is copied. Either way the block's memory
  /// may be passed to `claim` or `restore`, or be freed or unmapped, as soon as this returns. Gives the point
  /// at which `host` is filled.
  [[nodiscard]] virtual Mark evict(std::byte* host, Handle block, std::size_t bytes, Mark last_use,
                                   bool is_there) = 0;
  /// Copies `host`, once it is `filled`, to memory that earlier work or evictions may still use. The device's
  /// later work finds the values.
  virtual void restore(Handle block, const std::byte* host, std::size_t bytes, Mark filled) = 0;
  /// Makes the device's later work wait until no eviction reads this memory.
  virtual void claim(Handle block, std::size_t bytes) = 0;
  /// Waits until the host may read what was `filled`.
  virtual void await(Mark filled) = 0;
};

}  // namespace phalanx::backend
