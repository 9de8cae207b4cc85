// A GPU that can no longer be used: no driver survives `fork` or the exit, and a fault loses the device.
#pragma once

#include <string>
#include <string_view>

#include <phalanx/errors.hpp>

#include "core/exit.hpp"
#include "core/system.hpp"

namespace phalanx::backend {

/// Whether no call is safe into a driver that was started in this fork generation.
[[nodiscard]] inline bool is_gone(unsigned generation) {
  return generation != core::fork_generation() || core::runs_exit_handlers();
}

/// Throws InvalidState if the driver is gone.
inline void refuse_if_gone(std::string_view driver, unsigned generation) {
  if (!is_gone(generation)) return;
  throw InvalidState(std::string(driver) +
                     (generation != core::fork_generation()
                          ? " cannot be used after fork, since the parent started it; spawn the process "
                            "instead, or use the CPU"
                          : " cannot be used in an exit handler or the destructor of a static object, since "
                            "it may have shut down; finish the work before main returns"));
}

/// For cleaning up. If the driver is gone or the device is lost, its next use reports that.
template <class Work>
void ignoring_loss(const Work& work) noexcept {
  try {
    work();
  } catch (const GpuError&) {
    return;
  }
}

}  // namespace phalanx::backend
