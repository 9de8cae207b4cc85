#include "dist/shm/futex.hpp"

#ifdef __APPLE__

#include <os/clock.h>

#include <cstddef>

// From <os/os_sync_wait_on_address.h> of macOS 14.4, which cross-compilers do not carry.
extern "C" {
int os_sync_wait_on_address_with_timeout(void* address, std::uint64_t value, std::size_t size,
                                         std::uint32_t flags, os_clockid_t clock, std::uint64_t nanoseconds);
int os_sync_wake_by_address_all(void* address, std::size_t size, std::uint32_t flags);
}

namespace phalanx::dist::shm {

constexpr std::uint32_t kBetweenProcesses = 1;

void sleep_on(std::atomic<std::uint32_t>& word, std::uint32_t expected, std::chrono::nanoseconds limit) {
  os_sync_wait_on_address_with_timeout(&word, expected, sizeof word, kBetweenProcesses,
                                       OS_CLOCK_MACH_ABSOLUTE_TIME,
                                       static_cast<std::uint64_t>(limit.count()));
}

void wake_all(std::atomic<std::uint32_t>& word) {
  os_sync_wake_by_address_all(&word, sizeof word, kBetweenProcesses);
}

}  // namespace phalanx::dist::shm

#else

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

namespace phalanx::dist::shm {

void sleep_on(std::atomic<std::uint32_t>& word, std::uint32_t expected, std::chrono::nanoseconds limit) {
  const timespec span{.tv_sec = 0, .tv_nsec = limit.count()};
  syscall(SYS_futex, &word, FUTEX_WAIT, expected, &span, nullptr, 0);
}

void wake_all(std::atomic<std::uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace phalanx::dist::shm

#endif
