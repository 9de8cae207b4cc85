// What the operating system says about this host.
#pragma once

#include <cstddef>
#include <string>

namespace phalanx::core {

#ifdef __APPLE__
inline constexpr bool kMacOs = true;
#else
inline constexpr bool kMacOs = false;
#endif

/// A host serves aligned runs of this size with one page fault, and not 512.
inline constexpr std::size_t kHugePage = 2 << 20;

struct MemoryInfo {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
};

/// The cores that this process may use, by its affinity and its container's quota.
[[nodiscard]] int usable_cores();

/// Host memory, within the container's limit. Free memory includes caches that the system would give up.
[[nodiscard]] MemoryInfo host_memory();

[[nodiscard]] std::string processor_name();

/// How many times `fork` lies between the process that loaded the library and this one.
[[nodiscard]] unsigned fork_generation();

}  // namespace phalanx::core
