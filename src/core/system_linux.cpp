// What Linux says about this host.
#ifdef __linux__

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <sstream>
#include <string_view>
#include <thread>

#include "core/system.hpp"

namespace phalanx::core {
namespace {

/// The rest of the first line of `path` that starts with `key`.
std::optional<std::string> field(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return line.substr(key.size());
  }
  return std::nullopt;
}

std::optional<std::size_t> number(const char* path, std::string_view key = "") {
  std::size_t value = 0;
  if (std::istringstream(field(path, key).value_or("")) >> value) return value;
  return std::nullopt;
}

}  // namespace

int usable_cores() {
  int cores = static_cast<int>(std::thread::hardware_concurrency());
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) == 0) cores = CPU_COUNT(&set);
  long quota = 0;
  long period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cores = std::min(cores, static_cast<int>((quota + period - 1) / period));
  }
  return std::max(cores, 1);
}

MemoryInfo host_memory() {
  MemoryInfo info;
  info.total_bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const auto available = number("/proc/meminfo", "MemAvailable:");
  info.free_bytes = available ? *available * 1024 : info.total_bytes;
  if (const auto limit = number("/sys/fs/cgroup/memory.max")) {
    const std::size_t held = number("/sys/fs/cgroup/memory.stat", "anon ").value_or(0);
    info.total_bytes = std::min(info.total_bytes, *limit);
    info.free_bytes = std::min(info.free_bytes, *limit - std::min(*limit, held));
  }
  return info;
}

std::string processor_name() { return field("/proc/cpuinfo", "model name\t: ").value_or("CPU"); }

}  // namespace phalanx::core

#endif
