// Reading a peer's array where it lies, which saves the copy through a slot.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace phalanx::dist::shm {

/// How the others find one process. A process number alone could mean another process in their namespace.
struct Address {
  std::int64_t process;  ///< 0 if it does not want to be read.
  std::uint64_t secret_at;
  std::uint64_t secret;
};

[[nodiscard]] Address own_address();

/// One member's way into the others. It never writes to them.
class DirectReads {
 public:
  /// Throws ValueError for a bad PHALANX_DIRECT_READS: now, and not in the middle of a transfer.
  explicit DirectReads(int size) : known_(size) { static_cast<void>(own_address()); }

  /// False if the system does not allow it, or the peer is gone.
  [[nodiscard]] bool read(int member, const Address& address, std::uint64_t from, std::span<std::byte> to);

  /// All members set this after the same round, and clear it at a restart.
  bool has_failed = false;

 private:
  std::vector<bool> known_;
};

}  // namespace phalanx::dist::shm
