// The account of the memory that one device holds from its driver.
#pragma once

#include <atomic>
#include <cstddef>

#include "backend/backend.hpp"

namespace phalanx::memory {

/// The only caller of the backend's allocators, so that the budget counts everything. Its device's lock
/// guards it.
class Ledger {
 public:
  Ledger(backend::Backend& backend, std::size_t budget) : backend_(backend), budget_(budget) {}

  /// Whether the budget allows `bytes` more, once `released` bytes have been given back.
  [[nodiscard]] bool allows(std::size_t bytes, std::size_t released = 0) const {
    const std::size_t limit = budget();
    return limit == 0 || (bytes <= limit && reserved_ - released <= limit - bytes);
  }

  /// Null if the budget or the driver refuses.
  [[nodiscard]] backend::Handle acquire(std::size_t bytes);
  void release(backend::Handle memory, std::size_t bytes) noexcept;

  /// As those of backend::Paging. The budget may refuse the first.
  [[nodiscard]] bool map(std::size_t offset, std::size_t bytes);
  void unmap(std::size_t offset, std::size_t bytes) noexcept;
  [[nodiscard]] bool move(std::size_t to, std::size_t from, std::size_t bytes);

  /// This alone needs no lock.
  [[nodiscard]] std::size_t budget() const { return budget_.load(std::memory_order_relaxed); }
  void set_budget(std::size_t bytes) { budget_ = bytes; }
  [[nodiscard]] std::size_t reserved() const { return reserved_; }
  [[nodiscard]] std::size_t peak() const { return peak_; }
  void reset_peak() { peak_ = reserved_; }

 private:
  void add(std::size_t bytes);

  backend::Backend& backend_;
  std::atomic<std::size_t> budget_;
  std::size_t reserved_ = 0;
  std::size_t peak_ = 0;
};

}  // namespace phalanx::memory
