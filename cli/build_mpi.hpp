// `phalanx build-mpi`.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace phalanx::cli {

struct BuildMpiOptions {
  std::string compiler = "mpicxx";
  std::vector<std::string> flags;  ///< For the compiler, after our own.
  std::optional<std::string> output;
};

/// Compiles the MPI plug-in, checks that it loads, puts it in place and says where. Returns the exit status.
/// An earlier plug-in is replaced at once or not at all. Throws CannotExecute, Error or std::system_error.
[[nodiscard]] int build_mpi(const BuildMpiOptions& options);

}  // namespace phalanx::cli
