#include "core/interrupt.hpp"

#include <atomic>

namespace phalanx::core {
namespace {
std::atomic<void (*)()> interrupt_check{nullptr};
}

void set_interrupt_check(void (*check)()) { interrupt_check.store(check); }

bool has_interrupt_check() { return interrupt_check.load() != nullptr; }

void poll_interrupt() {
  if (auto* check = interrupt_check.load()) check();
}

}  // namespace phalanx::core
