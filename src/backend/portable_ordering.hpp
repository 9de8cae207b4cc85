// Ordering for any GPU, by programs in the kernel IR.
#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "backend/ordering.hpp"
#include "kernel/schedule.hpp"

namespace phalanx::backend {

/// `backend` compiles and runs the programs, and outlives the result.
[[nodiscard]] std::unique_ptr<Ordering> portable_ordering(Backend& backend, kernel::GpuShape shape);

}  // namespace phalanx::backend
