#include "ops/kernels/compiled.hpp"

#include <atomic>
#include <cstdlib>

namespace phalanx::ops {
namespace {

std::atomic<bool> exiting{false};
std::atomic<unsigned> watched{0};  ///< A bit for each accelerator.

}  // namespace

// Exit handlers run last in, first out. The host has no driver.
void watch_exit(const exec::Context& context) {
  const unsigned bit = 1U << static_cast<unsigned>(context.device.accelerator());
  if (!context.traits.host_memory && (watched.fetch_or(bit) & bit) == 0)
    (void)std::atexit([] { exiting = true; });
}

bool is_exiting() { return exiting; }

}  // namespace phalanx::ops
