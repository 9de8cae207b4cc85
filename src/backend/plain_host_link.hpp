// Spilling for any GPU: to ordinary host memory, with copies that are done when their call returns.
#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "backend/host_link.hpp"

namespace phalanx::backend {

/// `backend` uploads and downloads, and outlives the result.
[[nodiscard]] std::unique_ptr<HostLink> plain_host_link(Backend& backend);

}  // namespace phalanx::backend
