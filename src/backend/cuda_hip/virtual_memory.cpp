#include "backend/cuda_hip/virtual_memory.hpp"

#include <optional>
#include <utility>
#include <vector>

#include <phalanx/errors.hpp>

#include "core/cancellation.hpp"
#include "core/settings.hpp"

namespace phalanx::backend::cuda_hip {
namespace {

/// The driver unmaps only what was mapped in one call, so each page is an allocation of its own.
class VirtualMemory final : public Paging {
 public:
  VirtualMemory(const Queue& queue, std::function<void()> settle, const PageProperties& properties,
                Address start, std::size_t page_bytes, std::size_t pages)
      : queue_(queue),
        driver_(queue.driver()),
        settle_(std::move(settle)),
        properties_(properties),
        start_(start),
        page_bytes_(page_bytes),
        pages_(pages),
        is_integrated_(queue.attribute(Attribute::Integrated) != 0) {}

  [[nodiscard]] std::size_t page_bytes() const override { return page_bytes_; }
  [[nodiscard]] std::byte* start() const override { return reinterpret_cast<std::byte*>(start_); }
  [[nodiscard]] std::size_t length() const override { return pages_.size() * page_bytes_; }

  bool map(std::size_t offset, std::size_t bytes) override {
    core::LateWatch::begin();
    const Current current = queue_.enter();
    if (is_too_much(bytes)) return false;
    return fill(offset, bytes, [&](std::size_t /*done*/, PhysicalPage& page) {
      return queue_.fits(driver_.page_create, &page, page_bytes_, &properties_, 0ULL);
    });
  }

  void unmap(std::size_t offset, std::size_t bytes) noexcept override {
    try {
      const Current current = queue_.enter();
      settle_();
      for (std::size_t at = offset; at < offset + bytes; at += page_bytes_) {
        if (page_at(at)) queue_.call(driver_.page_release, take(at));
      }
    } catch (const GpuError&) {
      // The process has forked or the device is lost, which its next use reports. If the failure passes after
      // all, `fill` finds the pages that are left.
    }
  }

  bool move(std::size_t to, std::size_t from, std::size_t bytes) override {
    bool moved = false;
    try {
      const Current current = queue_.enter();
      settle_();
      moved = fill(to, bytes, [&](std::size_t done, PhysicalPage& page) {
        page = take(from + done);
        return true;
      });
    } catch (...) {
      unmap(from, bytes);
      throw;
    }
    unmap(from, bytes);
    return moved;
  }

 private:
  [[nodiscard]] Address address(std::size_t offset) const {
    return Address{static_cast<std::uint64_t>(start_) + offset};
  }
  [[nodiscard]] std::optional<PhysicalPage>& page_at(std::size_t offset) {
    return pages_.at(offset / page_bytes_);
  }

  /// Filling the device only to give it all back would be slow, and could make other processes fail. But an
  /// integrated GPU does not count the memory that the system could free for it.
  [[nodiscard]] bool is_too_much(std::size_t bytes) const {
    if (bytes <= page_bytes_ || is_integrated_) return false;
    std::size_t free = 0;
    std::size_t total = 0;
    queue_.call(driver_.memory_info, &free, &total);
    return bytes > free;
  }

  /// Maps all of the pages or none. `obtain` gives the memory for each, or false if there is none.
  template <class Obtain>
  bool fill(std::size_t offset, std::size_t bytes, const Obtain& obtain) {
    const PageAccess access{properties_.location, kReadAndWrite};
    bool filled = true;
    try {
      for (std::size_t done = 0; filled && done < bytes; done += page_bytes_) {
        PhysicalPage page{};
        filled = page_at(offset + done) || (obtain(done, page) && place(offset + done, page));
      }
      filled =
          filled && (bytes == 0 || queue_.fits(driver_.page_access, address(offset), bytes, &access, 1U));
    } catch (...) {
      unmap(offset, bytes);
      throw;
    }
    if (!filled) unmap(offset, bytes);
    return filled;
  }

  /// Releases the page if it fails.
  bool place(std::size_t offset, PhysicalPage page) {
    const int status = driver_.page_map(address(offset), page_bytes_, 0, page, 0);
    if (status == 0) {
      page_at(offset) = page;
      return true;
    }
    driver_.page_release(page);
    if (status != kOutOfMemory) queue_.check(status, driver_.page_map.name);
    return false;
  }

  [[nodiscard]] PhysicalPage take(std::size_t offset) {
    queue_.call(driver_.page_unmap, address(offset), page_bytes_);
    return std::exchange(page_at(offset), std::nullopt).value_or(PhysicalPage{});
  }

  const Queue& queue_;
  const Driver& driver_;
  std::function<void()> settle_;
  PageProperties properties_;
  Address start_;
  std::size_t page_bytes_;
  std::vector<std::optional<PhysicalPage>> pages_;
  bool is_integrated_;
};

}  // namespace

std::unique_ptr<Paging> virtual_memory(const Queue& queue, std::function<void()> settle) {
  const Driver& driver = queue.driver();
  if (!driver.page_create || !core::switch_setting("PHALANX_CUDA_PAGING")) return nullptr;
  const Current current = queue.enter();
  if (driver.attribute(queue.ordinal(), kHasPaging) == 0) return nullptr;
  const int device = driver.device(queue.ordinal());
  const PageProperties properties{.type = kPinnedPage, .location = {kOnDevice, device}};
  std::size_t page_bytes = 0;
  if (driver.page_size(&page_bytes, &properties, kSmallestPage) != 0 || page_bytes == 0) return nullptr;
  std::size_t device_bytes = 0;
  queue.call(driver.device_memory, &device_bytes, device);
  const std::size_t pages = 2 * ((device_bytes + page_bytes - 1) / page_bytes);
  Address start{};
  if (driver.address_reserve(&start, pages * page_bytes, page_bytes, Address{}, 0) != 0) return nullptr;
  return std::make_unique<VirtualMemory>(queue, std::move(settle), properties, start, page_bytes, pages);
}

}  // namespace phalanx::backend::cuda_hip
