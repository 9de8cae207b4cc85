#include "memory/ledger.hpp"

#include <algorithm>

#include "backend/paging.hpp"

namespace phalanx::memory {

void Ledger::add(std::size_t bytes) {
  reserved_ += bytes;
  peak_ = std::max(peak_, reserved_);
}

backend::Handle Ledger::acquire(std::size_t bytes) {
  const backend::Handle memory = allows(bytes) ? backend_.allocate(bytes) : nullptr;
  if (memory != nullptr) add(bytes);
  return memory;
}

void Ledger::release(backend::Handle memory, std::size_t bytes) noexcept {
  backend_.free(memory);
  reserved_ -= bytes;
}

bool Ledger::map(std::size_t offset, std::size_t bytes) {
  if (!allows(bytes) || !backend_.paging()->map(offset, bytes)) return false;
  add(bytes);
  return true;
}

void Ledger::unmap(std::size_t offset, std::size_t bytes) noexcept {
  backend_.paging()->unmap(offset, bytes);
  reserved_ -= bytes;
}

bool Ledger::move(std::size_t to, std::size_t from, std::size_t bytes) {
  reserved_ -= bytes;
  if (!backend_.paging()->move(to, from, bytes)) return false;
  reserved_ += bytes;
  return true;
}

}  // namespace phalanx::memory
