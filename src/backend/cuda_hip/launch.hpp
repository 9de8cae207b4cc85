// Loaded kernels, and how they are launched.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/cuda_hip/modules.hpp"
#include "backend/cuda_hip/parameters.hpp"
#include "backend/kernels.hpp"

namespace phalanx::backend::cuda_hip {

/// Whether a kernel in a graph can start while the one before it runs.
[[nodiscard]] bool can_start_early(const Queue& queue);

/// `entry` is of kernel::cuda_source. `load_early`, which may be empty, gives the form that starts early. It
/// is called when a graph first takes a small launch, most of whose time would be the gap between two
/// kernels.
[[nodiscard]] std::unique_ptr<Kernel> generated_kernel(const Queue& queue, Entry entry, int group_size,
                                                       std::function<Entry()> load_early);

[[nodiscard]] std::unique_ptr<SourceKernel> source_kernel(const Queue& queue, Entry entry, std::string name,
                                                          std::optional<std::vector<Parameter>> parameters);

/// The address so many bytes into an allocation.
[[nodiscard]] inline Address address_in(Handle memory, std::size_t offset) {
  return Address{reinterpret_cast<std::uintptr_t>(memory) + offset};
}

}  // namespace phalanx::backend::cuda_hip
