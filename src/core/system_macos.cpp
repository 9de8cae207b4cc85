// What macOS says about this host.
#ifdef __APPLE__

#include <mach/mach.h>
#include <sys/sysctl.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <thread>

#include "core/system.hpp"

namespace phalanx::core {
namespace {

/// Zeros if the system does not know the name.
template <class T>
T system_value(const char* name) {
  T value{};
  std::size_t size = sizeof value;
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : T{};
}

}  // namespace

int usable_cores() { return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1); }

MemoryInfo host_memory() {
  const std::size_t total = system_value<std::uint64_t>("hw.memsize");
  vm_statistics64_data_t pages{};
  mach_msg_type_number_t words = HOST_VM_INFO64_COUNT;
  const mach_port_t host = mach_host_self();
  const kern_return_t status =
      host_statistics64(host, HOST_VM_INFO64, reinterpret_cast<host_info64_t>(&pages), &words);
  mach_port_deallocate(mach_task_self(), host);
  if (status != KERN_SUCCESS) return {.free_bytes = total, .total_bytes = total};
  const std::size_t available = (std::size_t{pages.free_count} + pages.inactive_count) * vm_kernel_page_size;
  return {.free_bytes = std::min(available, total), .total_bytes = total};
}

std::string processor_name() {
  const auto name = system_value<std::array<char, 256>>("machdep.cpu.brand_string");
  return name[0] == '\0' ? "CPU" : name.data();
}

}  // namespace phalanx::core

#endif
