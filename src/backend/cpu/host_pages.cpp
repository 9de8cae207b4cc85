#include "backend/cpu/host_pages.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "backend/host_room.hpp"
#include "core/system.hpp"

namespace phalanx::backend::cpu {
namespace {

using core::kHugePage;

constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
constexpr int kOpen = PROT_READ | PROT_WRITE;

void want_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes,
                     [[maybe_unused]] bool wanted) {
#ifdef MADV_HUGEPAGE
  madvise(start, bytes, wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
#endif
}

/// Gives the memory of open pages back. On Linux this works even at the limit of mappings.
void discard(std::byte* start, std::size_t bytes) {
  // macOS would take the advice and keep the memory.
  if (core::kMacOs || madvise(start, bytes, MADV_DONTNEED) != 0)
    (void)mmap(start, bytes, kOpen, kAnonymous | MAP_FIXED, -1, 0);
}

/// The system allows a process only some 65,000 runs of pages that are alike. So pages are opened and closed
/// a chunk at a time, and in an open chunk, those that are not mapped are merely empty. A chunk is a huge
/// page while all of it is mapped, and no longer, since the system would fill its holes.
class HostPaging final : public Paging {
 public:
  /// `range` is closed, and has `chunks` and one more.
  HostPaging(void* range, std::size_t chunks)
      : range_(range),
        start_(static_cast<std::byte*>(range) + (-reinterpret_cast<std::uintptr_t>(range) % kHugePage)),
        length_(chunks * kHugePage) {}
  ~HostPaging() override { munmap(range_, length_ + kHugePage); }
  HostPaging(const HostPaging&) = delete;
  HostPaging& operator=(const HostPaging&) = delete;

  [[nodiscard]] std::size_t page_bytes() const override { return page_bytes_; }
  [[nodiscard]] std::byte* start() const override { return start_; }
  [[nodiscard]] std::size_t length() const override { return length_; }

  bool map(std::size_t offset, std::size_t bytes) override {
    return host_has_room(bytes) && open(offset, bytes);
  }

  void commit(std::size_t offset, std::size_t bytes) override {
    volatile std::byte* pages = start_ + offset;
    for (std::size_t at = 0; at < bytes; at += page_bytes_) pages[at] = std::byte{0};
  }

  void unmap(std::size_t offset, std::size_t bytes) noexcept override {
    if (bytes == 0) return;
    const Chunks full = holding(kHugePage, offset, bytes);
    each_chunk(offset, bytes, [](std::uint32_t& mapped, std::uint32_t part) { mapped -= part; });
    const Chunks empty = holding(0, offset, bytes);
    if (full.bytes != 0 && (full.start != empty.start || full.bytes != empty.bytes))
      want_huge_pages(full.start, full.bytes, false);
    discard(start_ + offset, bytes);
    // This also drops the page tables, which would stand in the way of huge pages. If it fails, the chunks
    // stay open.
    if (empty.bytes != 0) (void)mmap(empty.start, empty.bytes, PROT_NONE, kAnonymous | MAP_FIXED, -1, 0);
  }

  // Moving the pages themselves would leave runs that the system cannot join again.
  bool move(std::size_t to, std::size_t from, std::size_t bytes) override {
    unmap(from, bytes);
    return open(to, bytes);
  }

 private:
  struct Chunks {
    std::byte* start;
    std::size_t bytes;
  };

  bool open(std::size_t offset, std::size_t bytes) {
    if (bytes == 0) return true;
    mapped_.resize(std::max(mapped_.size(), ((offset + bytes - 1) / kHugePage) + 1));
    const Chunks closed = holding(0, offset, bytes);
    if (closed.bytes != 0 && mprotect(closed.start, closed.bytes, kOpen) != 0) return false;
    each_chunk(offset, bytes, [](std::uint32_t& mapped, std::uint32_t part) { mapped += part; });
    const Chunks full = holding(kHugePage, offset, bytes);
    if (closed.bytes != 0) want_huge_pages(closed.start, closed.bytes, false);
    if (full.bytes != 0) want_huge_pages(full.start, full.bytes, true);
    return true;
  }

  /// Of the chunks that a range touches, those with so many bytes mapped. All but the first and last have.
  [[nodiscard]] Chunks holding(std::size_t mapped, std::size_t offset, std::size_t bytes) const {
    std::size_t first = offset / kHugePage;
    std::size_t end = ((offset + bytes - 1) / kHugePage) + 1;
    if (mapped_[first] != mapped) ++first;
    if (first < end && mapped_[end - 1] != mapped) --end;
    return {start_ + (first * kHugePage), (end - first) * kHugePage};
  }

  /// Calls `visit` with the count of each chunk that a range touches, and the bytes of the range in it.
  template <class Visit>
  void each_chunk(std::size_t offset, std::size_t bytes, const Visit& visit) {
    for (const std::size_t end = offset + bytes; offset < end;) {
      const std::size_t part = std::min(end - offset, kHugePage - (offset % kHugePage));
      visit(mapped_[offset / kHugePage], static_cast<std::uint32_t>(part));
      offset += part;
    }
  }

  void* range_;
  std::byte* start_;
  std::size_t length_;
  std::size_t page_bytes_ = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::vector<std::uint32_t> mapped_;  ///< The bytes of each chunk, up to the last that was ever used.
};

}  // namespace

void* allocate_block(std::size_t bytes) {
  const bool huge = bytes >= 2 * kHugePage;
  void* memory = nullptr;
  if (!host_has_room(bytes) || posix_memalign(&memory, huge ? kHugePage : 64, bytes) != 0) return nullptr;
  if (huge) want_huge_pages(memory, bytes / kHugePage * kHugePage, true);
  return memory;
}

std::unique_ptr<Paging> host_paging() {
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) return nullptr;
  const std::size_t chunks = 2 * core::host_memory().total_bytes / kHugePage;
  void* range = mmap(nullptr, (chunks + 1) * kHugePage, PROT_NONE, kAnonymous, -1, 0);
  return range != MAP_FAILED ? std::make_unique<HostPaging>(range, chunks) : nullptr;
}

}  // namespace phalanx::backend::cpu
