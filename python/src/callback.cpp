#include "callback.hpp"

#include <fmt/format.h>

#include "text.hpp"

namespace phalanx::python {
namespace {

SharedObject share(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* last) {
            if (const HoldGil held; held) Py_DECREF(last);
          }};
}

std::string one_line(nb::handle exception) {
  const std::string text = exception_text(exception);
  return text.substr(0, text.find('\n'));
}

}  // namespace

void check_callable(nb::handle value, const char* op) {
  if (PyCallable_Check(value.ptr()) == 0)
    throw TypeError(fmt::format("{}: expected a function, got {}", op, type_of(value)));
}

CallbackError::CallbackError(nb::handle exception)
    : exception_(share(exception)), text_(one_line(exception)) {}

Callback::Callback(nb::handle function, const char* op) : function_(share(function)) {
  check_callable(function, op);
}

void Callback::call(const nb::tuple& arguments) const {
  try {
    // What it gives is dropped at once, since it may be the array that a hook has just popped.
    nb::handle(function_.get())(*arguments);
  } catch (const nb::python_error& error) {
    throw CallbackError(error.value());
  }
}

}  // namespace phalanx::python
