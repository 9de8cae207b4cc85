// The CPU as a device.
#pragma once

#include <memory>

#include "backend/registry.hpp"

namespace phalanx::backend::cpu {

[[nodiscard]] Probe probe();
[[nodiscard]] std::unique_ptr<Backend> open(int ordinal);

}  // namespace phalanx::backend::cpu
