#include "dist/shm/direct_reads.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <random>

#include "core/settings.hpp"
#include "core/system.hpp"

namespace phalanx::dist::shm {
namespace {

bool read_process([[maybe_unused]] std::int64_t process, [[maybe_unused]] std::uint64_t from,
                  std::span<std::byte> to) {
#ifdef __linux__
  while (!to.empty()) {
    const iovec local{to.data(), to.size()};
    const iovec remote{reinterpret_cast<void*>(from), to.size()};  // NOLINT(performance-no-int-to-ptr)
    const ssize_t done = process_vm_readv(static_cast<pid_t>(process), &local, 1, &remote, 1, 0);
    if (done <= 0) break;
    from += done;
    to = to.subspan(done);
  }
#endif
  return to.empty();
}

}  // namespace

Address own_address() {
  static const std::uint64_t secret = std::mt19937_64(std::random_device()())();
  static const std::int64_t process =
      core::kMacOs || !core::switch_setting("PHALANX_DIRECT_READS") ? 0 : getpid();
  return {process, reinterpret_cast<std::uintptr_t>(&secret), secret};
}

bool DirectReads::read(int member, const Address& address, std::uint64_t from, std::span<std::byte> to) {
  if (!known_[member]) {
    std::uint64_t found = 0;
    known_[member] =
        read_process(address.process, address.secret_at, std::as_writable_bytes(std::span(&found, 1))) &&
        found == address.secret;
  }
  return known_[member] && read_process(address.process, from, to);
}

}  // namespace phalanx::dist::shm
