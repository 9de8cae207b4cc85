// Whether the host can really give memory. The system promises more than it has, and kills the process later.
#pragma once

#include <cstddef>

#include "core/system.hpp"

namespace phalanx::backend {

/// For a device whose memory is the host's. Small requests are not worth the question.
[[nodiscard]] inline bool host_has_room(std::size_t bytes) {
  constexpr std::size_t kCheckedBytes = 64 << 20;
  return bytes < kCheckedBytes || bytes <= core::host_memory().free_bytes;
}

/// For spilling, whose many small requests add up.
class HostRoom {
 public:
  /// False if the host lacks `bytes`.
  [[nodiscard]] bool take(std::size_t bytes) {
    if (bytes <= known_free_) {
      known_free_ -= bytes;
      return true;
    }
    const std::size_t free = core::host_memory().free_bytes;
    if (free < kAheadBytes || bytes > free - kAheadBytes) return false;
    known_free_ = kAheadBytes;
    return true;
  }

 private:
  /// Asking costs as much as a small copy, so one answer covers this much more.
  static constexpr std::size_t kAheadBytes = 16 << 20;

  std::size_t known_free_ = 0;
};

}  // namespace phalanx::backend
