// Pages are stretches of one file in memory, so they keep their values when they move, and an address
// without a page crashes whoever touches it.
#include "support/fake_gpu/memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "support/fake_gpu/fake.hpp"
#include "support/fake_gpu/streams.hpp"

namespace phalanx::testing::fake {
namespace {

constexpr std::size_t kPage = 2 << 20;
constexpr std::size_t kPoisoned = 4096;
constexpr int kNoMemory = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

using Ranges = std::map<const std::byte*, std::size_t>;

struct Mapping {
  PhysicalPage page;
  bool is_accessible;
};

/// What an IpcHandle holds: a file in memory that the process keeps open.
struct Exported {
  pid_t process;
  int file;
  std::size_t bytes;
};

// These outlive the library's own static objects.
auto& allocations = *new Ranges;
auto& exported = *new std::map<Address, Exported>;
auto& imported = *new Ranges;
auto& pinned = *new Ranges;
auto& reservations = *new Ranges;
auto& mappings = *new std::map<const std::byte*, Mapping>;
/// Each is its offset in the file.
auto& pages = *new std::set<PhysicalPage>;
off_t file_bytes = 0;
std::size_t used_bytes = 0;

int page_file() {
  static const int file = memfd_create("fake GPU", MFD_CLOEXEC);
  return file;
}

std::size_t total_bytes() {
  return static_cast<std::size_t>(setting("FAKE_GPU_MEMORY", std::int64_t{4} << 30));
}
std::size_t free_bytes() { return total_bytes() - std::min(used_bytes, total_bytes()); }

std::byte* pointer(Address address) { return reinterpret_cast<std::byte*>(address); }
bool is_whole(std::size_t bytes) { return bytes % kPage == 0; }

bool holds(const Ranges& ranges, const void* start, std::size_t bytes) {
  const auto* first = static_cast<const std::byte*>(start);
  const auto after = ranges.upper_bound(first);
  if (after == ranges.begin()) return false;
  const auto [from, size] = *std::prev(after);
  return bytes <= size && static_cast<std::size_t>(first - from) <= size - bytes;
}

/// Gives how many bytes it had, or 0 if it is not there.
std::size_t release(Ranges& ranges, void* start) {
  const auto found = ranges.extract(static_cast<std::byte*>(start));
  if (found.empty()) return 0;
  access_from_host({start, found.mapped(), true});
  std::free(start);
  return found.mapped();
}

bool is_here(PageLocation location) {
  return location.type == kOnDevice && location.device == *static_cast<const int*>(own_device());
}

bool is_plain(const PageProperties& of) {
  return own_device() != nullptr && of.type == kPinnedPage && is_here(of.location) && of.exports == 0 &&
         of.windows_data == nullptr && of.flags == decltype(of.flags){};
}

/// The driver has finished with pageable memory when its call returns, so no capture can take that.
int transfer(void* to, const void* from, const void* on_host, std::size_t bytes, void* stream) {
  const bool is_pageable = on_host != nullptr && !holds(pinned, on_host, bytes);
  if (is_pageable && !is_current(stream)) return kInvalidValue;
  std::vector<Access> accesses;
  for (const Access access : {Access{to, bytes, true}, Access{from, bytes, false}}) {
    if (access.start != on_host && !is_on_device(access.start, bytes)) return kInvalidValue;
    if (access.start != on_host || !is_pageable) accesses.push_back(access);
  }
  return enqueue(stream, accesses, [=] { std::memcpy(to, from, bytes); });
}

}  // namespace

bool is_on_device(const void* start, std::size_t bytes) {
  if (!holds(reservations, start, bytes))
    return holds(allocations, start, bytes) || holds(imported, start, bytes);
  const auto first = reinterpret_cast<std::uintptr_t>(start);
  for (std::uintptr_t at = first / kPage * kPage; at < first + bytes; at += kPage) {
    const auto found = mappings.find(pointer(Address{at}));
    if (found == mappings.end() || !found->second.is_accessible) return false;
  }
  return true;
}

int MemoryFunctions::device_memory(std::size_t* to, int /*device*/) { return *to = total_bytes(), 0; }

int MemoryFunctions::memory_info(std::size_t* free, std::size_t* total) {
  if (own_device() == nullptr) return kNoContext;
  *free = free_bytes();
  *total = total_bytes();
  return 0;
}

int MemoryFunctions::allocate(Address* to, std::size_t bytes) {
  if (own_device() == nullptr) return kNoContext;
  if (bytes == 0) return kInvalidValue;
  void* memory = nullptr;
  if (bytes > free_bytes() || posix_memalign(&memory, is_whole(bytes) ? kPage : 256, bytes) != 0)
    return kOutOfMemory;
  std::memset(memory, 0xcd, std::min(bytes, kPoisoned));
  used_bytes += bytes;
  *to = Address{reinterpret_cast<std::uintptr_t>(memory)};
  allocations[pointer(*to)] = bytes;
  return 0;
}

// To free what another process may have open is undefined.
int MemoryFunctions::free(Address memory) {
  if (exported.contains(memory)) std::abort();
  const std::size_t bytes = release(allocations, pointer(memory));
  used_bytes -= bytes;
  return bytes == 0 ? kInvalidValue : 0;
}

// The real driver would share a smaller allocation together with its neighbours.
int MemoryFunctions::ipc_export(IpcHandle* to, Address memory) {
  if (own_device() == nullptr) return kNoContext;
  const auto found = allocations.find(pointer(memory));
  if (found == allocations.end() || !is_whole(found->second)) return kInvalidValue;
  if (!exported.contains(memory)) {
    const Exported made{getpid(), memfd_create("fake GPU", MFD_CLOEXEC), found->second};
    if (write(made.file, pointer(memory), made.bytes) < 0 ||
        mmap(pointer(memory), made.bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, made.file, 0) ==
            MAP_FAILED)
      return kOutOfMemory;
    exported[memory] = made;
  }
  *to = {};
  std::memcpy(to->bytes.data(), &exported[memory], sizeof(Exported));
  return 0;
}

// Unlike the real driver's, the mapping crashes a process that writes to it, which no rank may do.
int MemoryFunctions::ipc_open(Address* to, IpcHandle handle, unsigned flags) {
  Exported from{};
  std::memcpy(&from, handle.bytes.data(), sizeof from);
  if (own_device() == nullptr || from.process == getpid()) return kNoContext;
  if (flags != kLazyPeerAccess) return kInvalidValue;
  const std::string path = "/proc/" + std::to_string(from.process) + "/fd/" + std::to_string(from.file);
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return kInvalidValue;
  void* memory = mmap(nullptr, from.bytes, PROT_READ, MAP_SHARED, file, 0);
  close(file);
  if (memory == MAP_FAILED) return kOutOfMemory;
  *to = Address{reinterpret_cast<std::uintptr_t>(memory)};
  imported[pointer(*to)] = from.bytes;
  return 0;
}

int MemoryFunctions::ipc_close(Address memory) {
  const auto found = imported.extract(pointer(memory));
  if (found.empty()) return kInvalidValue;
  access_from_host({pointer(memory), found.mapped(), true});
  return munmap(pointer(memory), found.mapped());
}

int MemoryFunctions::host_allocate(void** to, std::size_t bytes, unsigned flags) {
  if (own_device() == nullptr) return kNoContext;
  if (bytes == 0 || flags != 0) return kInvalidValue;
  if (posix_memalign(to, 4096, bytes) != 0) return kOutOfMemory;
  pinned[static_cast<std::byte*>(*to)] = bytes;
  return 0;
}

int MemoryFunctions::host_free(void* memory) { return release(pinned, memory) == 0 ? kInvalidValue : 0; }

int MemoryFunctions::pointer_attribute(void* to, int which, Address address) {
  if (which != kHomeDevice || !is_on_device(pointer(address), 1)) return kInvalidValue;
  return *static_cast<int*>(to) = 0;
}

int MemoryFunctions::upload(Address to, const void* from, std::size_t bytes, void* stream) {
  return transfer(pointer(to), from, from, bytes, stream);
}

int MemoryFunctions::download(void* to, Address from, std::size_t bytes, void* stream) {
  return transfer(to, pointer(from), to, bytes, stream);
}

int MemoryFunctions::copy(Address to, Address from, std::size_t bytes, void* stream) {
  return transfer(pointer(to), pointer(from), nullptr, bytes, stream);
}

int MemoryFunctions::address_reserve(Address* to, std::size_t bytes, std::size_t alignment, Address hint,
                                     std::uint64_t flags) {
  if (!is_whole(bytes) || alignment != kPage || hint != Address{} || flags != 0) return kInvalidValue;
  void* range = mmap(nullptr, bytes + kPage, PROT_NONE, kNoMemory, -1, 0);
  if (range == MAP_FAILED) return kOutOfMemory;
  *to = Address{(reinterpret_cast<std::uintptr_t>(range) + kPage - 1) / kPage * kPage};
  reservations[pointer(*to)] = bytes;
  return 0;
}

int MemoryFunctions::page_size(std::size_t* to, const PageProperties* properties, int which) {
  return is_plain(*properties) && which == kSmallestPage ? (*to = kPage, 0) : kInvalidValue;
}

int MemoryFunctions::page_create(PhysicalPage* to, std::size_t bytes, const PageProperties* properties,
                                 std::uint64_t flags) {
  if (!is_plain(*properties) || bytes != kPage || flags != 0) return kInvalidValue;
  const off_t start = file_bytes;
  const std::string poison(kPoisoned, '\xcd');
  if (bytes > free_bytes() || ftruncate(page_file(), start + off_t{kPage}) != 0 ||
      pwrite(page_file(), poison.data(), poison.size(), start) < 0)
    return kOutOfMemory;
  file_bytes += kPage;
  used_bytes += kPage;
  pages.insert(*to = static_cast<PhysicalPage>(start));
  return 0;
}

// The real driver would keep a page that is still mapped, which here is always a leak.
int MemoryFunctions::page_release(PhysicalPage page) {
  if (std::ranges::any_of(mappings, [&](const auto& each) { return each.second.page == page; }) ||
      pages.erase(page) == 0)
    std::abort();
  used_bytes -= kPage;
  return fallocate(page_file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(page), kPage);
}

int MemoryFunctions::page_map(Address at, std::size_t bytes, std::size_t offset, PhysicalPage page,
                              std::uint64_t flags) {
  if (!is_whole(static_cast<std::size_t>(at)) || bytes != kPage || offset != 0 || flags != 0 ||
      !holds(reservations, pointer(at), bytes) || !pages.contains(page) || mappings.contains(pointer(at)))
    return kInvalidValue;
  if (mmap(pointer(at), bytes, PROT_NONE, MAP_SHARED | MAP_FIXED, page_file(), static_cast<off_t>(page)) ==
      MAP_FAILED)
    return kOutOfMemory;
  mappings[pointer(at)] = {page, false};
  return 0;
}

int MemoryFunctions::page_unmap(Address at, std::size_t bytes) {
  if (bytes != kPage || mappings.erase(pointer(at)) == 0) return kInvalidValue;
  access_from_host({pointer(at), bytes, true});
  return mmap(pointer(at), bytes, PROT_NONE, kNoMemory | MAP_FIXED, -1, 0) == MAP_FAILED ? kOutOfMemory : 0;
}

int MemoryFunctions::page_access(Address at, std::size_t bytes, const PageAccess* access, std::size_t count) {
  if (own_device() == nullptr) return kNoContext;
  if (bytes == 0 || !is_whole(bytes) || count != 1 || !is_here(access->location) ||
      access->rights != kReadAndWrite)
    return kInvalidValue;
  for (std::size_t done = 0; done < bytes; done += kPage) {
    const auto found = mappings.find(pointer(at) + done);
    if (found == mappings.end()) return kInvalidValue;
    found->second.is_accessible = true;
  }
  return mprotect(pointer(at), bytes, PROT_READ | PROT_WRITE) == 0 ? 0 : kOutOfMemory;
}

}  // namespace phalanx::testing::fake
