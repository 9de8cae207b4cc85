#include "dist/shm/bell.hpp"

#include <algorithm>
#include <thread>

#include "core/interrupt.hpp"

namespace phalanx::dist::shm {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kSpins = 256;
// Long enough for a peer to copy a chunk, so that a large transfer does not sleep between chunks.
constexpr std::chrono::microseconds kYieldTime{300};
// How often a sleeper looks for dead peers, its deadline and interrupts.
constexpr std::chrono::nanoseconds kTick = std::chrono::milliseconds(40);

/// Counting itself before the last look means that whoever changes anything afterwards will ring.
class Sleeper {
 public:
  explicit Sleeper(Bell& bell) : bell_(bell) {
    ++bell_.sleepers;
    rings_ = bell_.rings;
  }
  ~Sleeper() { --bell_.sleepers; }
  Sleeper(const Sleeper&) = delete;
  Sleeper& operator=(const Sleeper&) = delete;

  void sleep(std::chrono::nanoseconds limit) const { sleep_on(bell_.rings, rings_, limit); }

 private:
  Bell& bell_;
  std::uint32_t rings_;
};

}  // namespace

void await(Bell& bell, Manner manner, core::FunctionRef<bool()> ready,
           core::FunctionRef<bool(const Vigil&)> review) {
  for (int i = manner.crowded ? 1 : kSpins; i > 0; --i) {
    if (ready()) return;
    relax();
  }
  const auto start = Clock::now();
  do {
    std::this_thread::yield();
    if (ready()) return;
  } while (Clock::now() < start + kYieldTime);

  for (auto next_tick = start + kTick;;) {
    const auto now = Clock::now();
    const bool thorough = now >= next_tick;
    if (thorough) {
      next_tick = now + kTick;
      core::poll_interrupt();
    }
    const Sleeper sleeper(bell);
    if (ready() || review({now - start, thorough})) return;
    sleeper.sleep(manner.polls ? std::min<std::chrono::nanoseconds>((now - start) / 8, kTick) : kTick);
  }
}

}  // namespace phalanx::dist::shm
