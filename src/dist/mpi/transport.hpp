// A group's transport over a network.
#pragma once

#include <memory>

#include "dist/mpi/endpoint.hpp"
#include "dist/transport.hpp"

namespace phalanx::dist::mpi {

/// The group of all ranks. Call it once for an endpoint, which outlives it and the groups made from it.
[[nodiscard]] std::unique_ptr<Transport> make_world(Endpoint& endpoint);

}  // namespace phalanx::dist::mpi
