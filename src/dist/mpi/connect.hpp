// The transport between hosts, over the user's MPI.
#pragma once

#include <memory>

#include "dist/transport.hpp"

namespace phalanx::dist::mpi {

/// Whether `mpirun` or `srun` started this process as one of its ranks. It loads nothing.
[[nodiscard]] bool was_launched();

/// Loads the plug-in, starts MPI unless the program has, and gives the group of all ranks. It succeeds at
/// most once. Throws Breakdown, or an InvalidState that names the launcher's variable and the way out.
[[nodiscard]] std::unique_ptr<Transport> connect(Seconds timeout);

}  // namespace phalanx::dist::mpi
