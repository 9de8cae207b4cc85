#include "exec/tape.hpp"

namespace phalanx::exec {

// Steps may hold the last reference to a user's kernel, and handles the last to another library's memory.
// Both take the lock themselves.
Tape::~Tape() {
  program.clear();
  steps.clear();
  const Lock lock(context.mutex);
  state.reset();
}

}  // namespace phalanx::exec
