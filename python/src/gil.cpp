#include "gil.hpp"

#include <chrono>
#include <optional>
#include <thread>

#include "core/exit.hpp"
#include "core/interrupt.hpp"

namespace phalanx::python {
namespace {

thread_local int gil_releases = 0;
thread_local bool ends_interpreter = false;  ///< From Python's exit handlers until it is gone.

#if PY_VERSION_HEX < 0x030D0000
bool is_shutting_down() { return _Py_IsFinalizing() != 0; }
PyThreadState* running_state() { return _PyThreadState_UncheckedGet(); }
#else
bool is_shutting_down() { return Py_IsFinalizing() != 0; }
PyThreadState* running_state() { return PyThreadState_GetUnchecked(); }
#endif

core::ExitRole exit_role() {
  if (!is_shutting_down()) return core::ExitRole::None;
  if (ends_interpreter) return core::ExitRole::Ending;
  return gil_releases > 0 ? core::ExitRole::Abandoned : core::ExitRole::LeftBehind;
}

// PyGILState_Check says yes to every thread once the interpreter is gone.
bool has_gil(const PyThreadState* state) { return state != nullptr && state == running_state(); }

void check_signals() {
  if (PyGILState_GetThisThreadState() == nullptr) return;
  if (const HoldGil held; held && PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

void sleep_without_gil(std::chrono::milliseconds time) {
  std::optional<ReleaseGil> released;
  if (has_gil(PyGILState_GetThisThreadState())) released.emplace();
  std::this_thread::sleep_for(time);
}

}  // namespace

ReleaseGil::ReleaseGil() : state_(PyEval_SaveThread()) { ++gil_releases; }

ReleaseGil::~ReleaseGil() {
  PyEval_RestoreThread(state_);
  --gil_releases;
}

bool is_only_thread() {
  PyThreadState* own = PyThreadState_Get();
  PyInterpreterState* interpreter = PyThreadState_GetInterpreter(own);
  return PyInterpreterState_ThreadHead(interpreter) == own && PyThreadState_Next(own) == nullptr &&
         PyInterpreterState_Head() == interpreter && PyInterpreterState_Next(interpreter) == nullptr;
}

HoldGil::HoldGil() {
  PyThreadState* state = PyGILState_GetThisThreadState();
  if (has_gil(state)) {
    way_ = Way::HadIt;
  } else if (state != nullptr) {
    PyEval_RestoreThread(state);
    way_ = Way::TookIt;
  } else if (Py_IsInitialized() != 0) {
    PyGILState_Ensure();
    way_ = Way::MadeState;
  }
}

HoldGil::~HoldGil() {
  if (way_ == Way::TookIt) PyEval_SaveThread();
  if (way_ == Way::MadeState) PyGILState_Release(PyGILState_UNLOCKED);
}

void cooperate_in_waits() {
  core::set_interrupt_check(check_signals);
  core::set_sleep(sleep_without_gil);
}

void cooperate_in_exit() {
  core::set_exit_role_check(exit_role);
  // The thread that ends the interpreter need not be the one that imports this.
  nanobind::module_::import_("atexit").attr("register")(nanobind::cpp_function([] {
    ends_interpreter = true;
    core::expect_ending();
  }));
  Py_AtExit([] {
    ends_interpreter = false;
    core::watch_thread_for_exit();
  });
}

}  // namespace phalanx::python
