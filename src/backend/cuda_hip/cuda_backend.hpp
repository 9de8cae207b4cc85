// NVIDIA GPUs as devices.
#pragma once

#include <memory>

#include "backend/registry.hpp"

namespace phalanx::backend::cuda {

[[nodiscard]] Probe probe();
[[nodiscard]] std::unique_ptr<Backend> open(int ordinal);

}  // namespace phalanx::backend::cuda
