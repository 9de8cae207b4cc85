// Python functions that the library keeps, and calls later from any thread.
#pragma once

#include <nanobind/nanobind.h>

#include <exception>
#include <memory>
#include <string>

#include "convert.hpp"
#include "gil.hpp"

namespace phalanx::python {

/// A reference that may be copied and dropped without the GIL, though not under a lock of the library. Once
/// the interpreter is gone, the object is left alone.
using SharedObject = std::shared_ptr<PyObject>;

/// Throws TypeError unless `value` can be called.
void check_callable(nb::handle value, const char* op);

/// What a Callback raised. Its text is one line, such as "KeyError: 3".
class CallbackError : public std::exception {
 public:
  explicit CallbackError(nb::handle exception);

  [[nodiscard]] const char* what() const noexcept override { return text_.c_str(); }
  [[nodiscard]] nb::handle exception() const { return exception_.get(); }

 private:
  SharedObject exception_;
  std::string text_;
};

/// Only its constructor needs the GIL.
class Callback {
 public:
  Callback(nb::handle function, const char* op);

  /// Throws CallbackError. Does nothing once the interpreter is gone.
  template <class... Arguments>
  void operator()(const Arguments&... arguments) const {
    if (const HoldGil held; held) call(nb::make_tuple(arguments...));
  }

 private:
  void call(const nb::tuple& arguments) const;

  SharedObject function_;
};

}  // namespace phalanx::python
