// Stops a thread that an embedding language ends by unwinding its stack, as Python before 3.14 does.
#pragma once

#include <type_traits>

#include "core/exit.hpp"

namespace phalanx::core {

/// Calls a C function that may run code of that language. The thread sleeps for good if it is ended there,
/// since the unwinding would abort at the first frame that is noexcept or catches everything.
///
/// A `catch` would abort as well, if the thread is handling another exception. Inlined into a noexcept
/// function, the destructor need not run.
template <class Result, class... Parameters>
[[gnu::noinline]] Result return_or_park(Result (*function)(Parameters...), Parameters... arguments) {
  struct Parking {
    bool returned = false;
    ~Parking() {
      if (!returned) park_if_left_behind();
    }
  } parking;
  if constexpr (std::is_void_v<Result>) {
    function(arguments...);
    parking.returned = true;
  } else {
    const Result result = function(arguments...);
    parking.returned = true;
    return result;
  }
}

}  // namespace phalanx::core
