// Single points in a stream's work. Making one needs the device to be current.
#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "backend/cuda_hip/queue.hpp"
#include "backend/timeline.hpp"

namespace phalanx::backend::cuda_hip {

[[nodiscard]] std::unique_ptr<Event> record_event(const Queue& queue, void* stream);
[[nodiscard]] std::unique_ptr<Stamp> record_stamp(const Queue& queue, void* stream);

}  // namespace phalanx::backend::cuda_hip
