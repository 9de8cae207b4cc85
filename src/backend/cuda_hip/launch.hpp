// Loaded kernels, and how they are launched.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/cuda_hip/modules.hpp"
#include "backend/cuda_hip/parameters.hpp"
#include "backend/kernels.hpp"

namespace phalanx::backend::cuda_hip {

/// `entry` is of kernel::cuda_source.
[[nodiscard]] std::unique_ptr<Kernel> generated_kernel(const Queue& queue, Entry entry, int group_size);

[[nodiscard]] std::unique_ptr<SourceKernel> source_kernel(const Queue& queue, Entry entry, std::string name,
                                                          std::optional<std::vector<Parameter>> parameters);

/// The address so many bytes into an allocation.
[[nodiscard]] inline Address address_in(Handle memory, std::size_t offset) {
  return Address{reinterpret_cast<std::uintptr_t>(memory) + offset};
}

}  // namespace phalanx::backend::cuda_hip
