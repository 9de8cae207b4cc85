// Paging with CUDA's virtual memory management.
#pragma once

#include <functional>
#include <memory>

#include "backend/cuda_hip/queue.hpp"
#include "backend/paging.hpp"

namespace phalanx::backend::cuda_hip {

/// Null if the device has none, if no addresses are left, or if PHALANX_CUDA_PAGING is "off". Throws
/// ValueError if that is neither "on" nor "off". The addresses stay reserved as long as the process lasts.
///
/// `settle` waits for all work that may use the device's memory. It is called with the device current.
[[nodiscard]] std::unique_ptr<Paging> virtual_memory(const Queue& queue, std::function<void()> settle);

}  // namespace phalanx::backend::cuda_hip
