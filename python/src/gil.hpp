// Letting other Python threads, and Ctrl-C, through while the library works or waits.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <utility>

namespace phalanx::python {

/// Releases the GIL while it lives. Unlike nanobind's guard, it lets the exit see that the thread has yet to
/// come back to the interpreter. It also works as a `nb::call_guard`.
class ReleaseGil {
 public:
  ReleaseGil();
  ~ReleaseGil();
  ReleaseGil(const ReleaseGil&) = delete;
  ReleaseGil& operator=(const ReleaseGil&) = delete;

 private:
  PyThreadState* state_;
};

/// Returns `work()`, which must touch no Python object.
template <class Work>
auto without_gil(Work&& work) {
  const ReleaseGil released;
  return std::forward<Work>(work)();
}

/// Whether no other thread has a Python state, and so none is waiting for the GIL.
[[nodiscard]] bool is_only_thread();

/// As `without_gil`, for work that gives so many elements. A few often take no longer than handing the GIL
/// over. For more it is always released, since a native thread may want it before it has a Python state.
template <class Work>
void sharing_gil(std::int64_t elements, const Work& work) {
  constexpr std::int64_t kFew = 4096;
  if (elements <= kFew && is_only_thread()) return work();
  without_gil(work);
}

/// Has the GIL while it lives, whether or not the thread had it before. It is false, and has nothing, once
/// the interpreter is gone.
class HoldGil {
 public:
  HoldGil();
  ~HoldGil();
  HoldGil(const HoldGil&) = delete;
  HoldGil& operator=(const HoldGil&) = delete;

  explicit operator bool() const { return way_ != Way::Refused; }

 private:
  enum class Way : std::uint8_t { Refused, HadIt, TookIt, MadeState };

  Way way_ = Way::Refused;
};

/// Makes the library's waits let other threads run, run Python's signal handlers, and throw what those raise
/// as `nb::python_error`.
void cooperate_in_waits();

/// Cancels the work of daemon threads that outlive the interpreter, and keeps them out of the libraries that
/// shut down after it.
void cooperate_in_exit();

}  // namespace phalanx::python
