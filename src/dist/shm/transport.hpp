// The transport between the processes of one host.
#pragma once

#include <memory>

#include "dist/shm/job.hpp"
#include "dist/transport.hpp"

namespace phalanx::dist::shm {

/// Connects `rank` to all ranks of `job`. Each step succeeds on every surviving rank or on none, and sums are
/// taken in member order.
[[nodiscard]] std::unique_ptr<Transport> make_transport(std::shared_ptr<const Job> job, int rank);

}  // namespace phalanx::dist::shm
