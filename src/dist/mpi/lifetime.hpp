// Starts and ends MPI for a program that has not started it.
#pragma once

#include <future>

#include "dist/mpi/plugin.hpp"
#include "dist/transport.hpp"

namespace phalanx::dist::mpi {

/// MPI_Init and MPI_Finalize wait for all ranks with no limit, so they run on a thread that nobody has to
/// wait for. That thread uses this object, which must never be destroyed.
class Lifetime {
 public:
  explicit Lifetime(const PhalanxMpiPlugin& plugin);

  /// Waits for at most `time`, and says whether MPI runs. Throws InvalidState.
  [[nodiscard]] bool await_start(Seconds time) const;
  /// Waits for at most `time`.
  void end(Seconds time);

 private:
  std::promise<int> start_;
  std::shared_future<int> started_ = start_.get_future();
  std::promise<void> may_end_;
  std::promise<void> end_;
};

}  // namespace phalanx::dist::mpi
