// A GPU that can no longer be used: no driver survives `fork`, and a fault loses the device.
#pragma once

#include <string>
#include <string_view>

#include <phalanx/errors.hpp>

#include "core/system.hpp"

namespace phalanx::backend {

/// Throws InvalidState unless this is the process, by its fork generation, that started the driver.
inline void refuse_fork(std::string_view driver, unsigned generation) {
  if (generation == core::fork_generation()) return;
  throw InvalidState(
      std::string(driver) +
      " cannot be used after fork, since the parent started it; spawn the process instead, or use the CPU");
}

/// For cleaning up. If the process has forked or the device is lost, its next use reports that.
template <class Work>
void ignoring_loss(const Work& work) noexcept {
  try {
    work();
  } catch (const GpuError&) {
    return;
  }
}

}  // namespace phalanx::backend
