// Virtual memory: a long range of addresses, behind which memory comes and goes a page at a time.
#pragma once

#include <cstddef>

#include "backend/kernels.hpp"

namespace phalanx::backend {

/// Of a device whose Handles are plain addresses. Offsets and lengths below are whole pages of its range.
/// Only the ledger changes what is mapped.
class Paging {
 public:
  virtual ~Paging() = default;

  [[nodiscard]] virtual std::size_t page_bytes() const = 0;
  /// The range, which is larger than the device's memory, and starts at a page.
  [[nodiscard]] virtual std::byte* start() const = 0;
  [[nodiscard]] virtual std::size_t length() const = 0;

  /// Puts memory behind pages that have none. False if the device is full. If it fails, none of them has any.
  [[nodiscard]] virtual bool map(std::size_t offset, std::size_t bytes) = 0;
  /// Makes sure that the system has really set the memory of mapped pages aside. Their values are lost.
  virtual void commit(std::size_t /*offset*/, std::size_t /*bytes*/) {}

  /// In these two, work that uses the pages may still be running.
  virtual void unmap(std::size_t offset, std::size_t bytes) noexcept = 0;
  /// Hands memory on to pages that have none, so that no other process can take it in between. Its values are
  /// lost. If it fails, by throwing or by giving false for a full device, neither range has any.
  [[nodiscard]] virtual bool move(std::size_t to, std::size_t from, std::size_t bytes) = 0;
};

}  // namespace phalanx::backend
