// Surviving Python's way of ending daemon threads.
#pragma once

#include <unistd.h>

namespace phalanx::python {

/// Runs `call`, which only calls Python's C interface. Before 3.14, Python ends a thread that asks for the
/// GIL during shutdown by unwinding its stack, which aborts at the first frame that is noexcept or catches
/// everything. This parks the thread, as later versions do.
///
/// A `catch` would abort as well, if the thread is handling another exception. Inlined into a noexcept
/// function, the destructor need not run.
template <class Call>
[[gnu::noinline]] void park_at_shutdown(const Call& call) {
  struct Parking {
    bool returned = false;
    ~Parking() {
      if (returned) return;
      while (true) pause();
    }
  } parking;
  call();
  parking.returned = true;
}

}  // namespace phalanx::python
