// Vulkan and Metal, through wgpu-native.
#pragma once

#include <memory>

#include "backend/registry.hpp"

namespace phalanx::backend::wgpu {

[[nodiscard]] Probe probe(Accelerator accelerator);
[[nodiscard]] std::unique_ptr<Backend> open(Accelerator accelerator, int ordinal);

}  // namespace phalanx::backend::wgpu
