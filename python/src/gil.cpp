#include "gil.hpp"

#include <unistd.h>

#include "core/interrupt.hpp"

namespace phalanx::python {
namespace {

// Before 3.14, Python ends a thread that asks for the GIL during shutdown by unwinding its stack, which
// aborts at the first noexcept frame. Park the thread, as later versions do.
void take_gil(PyThreadState* state) noexcept {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    while (true) pause();
  }
}

void run_signal_handlers() {
  if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

void check_signals() {
  PyThreadState* state = PyGILState_GetThisThreadState();
  if (state == nullptr) return;
  if (PyGILState_Check() != 0) {
    run_signal_handlers();
    return;
  }
  take_gil(state);
  try {
    run_signal_handlers();
  } catch (...) {
    PyEval_SaveThread();
    throw;
  }
  PyEval_SaveThread();
}

}  // namespace

ReleaseGil::~ReleaseGil() { take_gil(state_); }

void let_signals_end_waits() { core::set_interrupt_check(check_signals); }

}  // namespace phalanx::python
