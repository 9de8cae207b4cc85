// The fake's memory: plain allocations, pages and pinned host memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/cuda_hip/api.hpp"

namespace phalanx::testing::fake {

using namespace backend::cuda_hip;

/// Whether the device may touch all of these bytes.
bool is_on_device(const void* start, std::size_t bytes);

/// The served functions.
struct MemoryFunctions {
  static int device_memory(std::size_t* to, int device);
  static int memory_info(std::size_t* free, std::size_t* total);
  static int allocate(Address* to, std::size_t bytes);
  static int free(Address memory);
  static int ipc_export(IpcHandle* to, Address memory);
  static int ipc_open(Address* to, IpcHandle handle, unsigned flags);
  static int ipc_close(Address memory);
  static int host_allocate(void** to, std::size_t bytes, unsigned flags);
  static int host_free(void* memory);
  static int pointer_attribute(void* to, int which, Address address);

  static int upload(Address to, const void* from, std::size_t bytes, void* stream);
  static int download(void* to, Address from, std::size_t bytes, void* stream);
  static int copy(Address to, Address from, std::size_t bytes, void* stream);

  static int address_reserve(Address* to, std::size_t bytes, std::size_t alignment, Address hint,
                             std::uint64_t flags);
  static int page_size(std::size_t* to, const PageProperties* properties, int which);
  static int page_create(PhysicalPage* to, std::size_t bytes, const PageProperties* properties,
                         std::uint64_t flags);
  static int page_release(PhysicalPage page);
  static int page_map(Address at, std::size_t bytes, std::size_t offset, PhysicalPage page,
                      std::uint64_t flags);
  static int page_unmap(Address at, std::size_t bytes);
  static int page_access(Address at, std::size_t bytes, const PageAccess* access, std::size_t count);
};

}  // namespace phalanx::testing::fake
