#include "core/interrupt.hpp"

#include <atomic>
#include <thread>

namespace phalanx::core {
namespace {
std::atomic<void (*)()> interrupt_check{nullptr};
std::atomic<void (*)(std::chrono::milliseconds)> sleeper{
    [](std::chrono::milliseconds time) { std::this_thread::sleep_for(time); }};
}  // namespace

void set_interrupt_check(void (*check)()) { interrupt_check.store(check); }

bool has_interrupt_check() { return interrupt_check.load() != nullptr; }

void poll_interrupt() {
  if (auto* check = interrupt_check.load()) check();
}

void set_sleep(void (*sleep)(std::chrono::milliseconds)) { sleeper.store(sleep); }

void sleep_interruptibly(std::chrono::milliseconds time) {
  sleeper.load()(time);
  poll_interrupt();
}

}  // namespace phalanx::core
