// No GPU's driver survives `fork`.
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

}  // namespace phalanx::backend
