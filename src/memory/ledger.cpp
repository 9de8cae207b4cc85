#include "memory/ledger.hpp"

#include <algorithm>

namespace phalanx::memory {

backend::Handle Ledger::acquire(std::size_t bytes) {
  if (!allows(bytes)) return nullptr;
  const backend::Handle memory = backend_.allocate(bytes);
  if (memory == nullptr) return nullptr;
  reserved_ += bytes;
  peak_ = std::max(peak_, reserved_);
  return memory;
}

void Ledger::release(backend::Handle memory, std::size_t bytes) noexcept {
  backend_.free(memory);
  reserved_ -= bytes;
}

}  // namespace phalanx::memory
