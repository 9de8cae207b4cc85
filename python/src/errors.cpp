#include "errors.hpp"

#include <exception>
#include <list>
#include <new>
#include <stdexcept>
#include <string>

#include "callback.hpp"

namespace phalanx::python {
namespace {

struct ErrorClass {
  const std::type_info* type;
  nb::handle python_class;
  bool (*matches)(const Error*);
  FieldWriter write_fields;
};

// Bases come before the classes that derive from them, so the last match is the closest. One may be added
// while another thread walks the list.
std::list<ErrorClass>& error_classes() {
  static std::list<ErrorClass> classes;
  return classes;
}

/// What a Python callback raised, if that is why `error` was thrown.
nb::object cause_of(const Error& error) {
  const auto* failed = dynamic_cast<const CallbackFailed*>(&error);
  if (failed == nullptr || !failed->cause) return {};
  try {
    std::rethrow_exception(failed->cause);
  } catch (const CallbackError& cause) {
    return nb::borrow(cause.exception());
  } catch (...) {
    return {};
  }
}

void raise(const Error& error) noexcept {
  try {
    nb::object cause = cause_of(error);
    // Ctrl-C and sys.exit must get past `except Exception`.
    if (cause.is_valid() && !nb::isinstance(cause, PyExc_Exception)) {
      PyErr_SetObject(cause.type().ptr(), cause.ptr());
      return;
    }
    nb::handle closest;
    nb::dict fields;
    for (const ErrorClass& candidate : error_classes()) {
      if (!candidate.matches(&error)) continue;
      closest = candidate.python_class;
      candidate.write_fields(error, fields);
    }
    const nb::object exception = closest(lossy_text(error.what()));
    // OSError keeps `errno` in a slot, which setattr fills, while pickle saves only the dict.
    for (const auto [name, value] : fields) nb::setattr(exception, name, value);
    exception.attr("__dict__").attr("update")(fields);
    if (cause.is_valid()) PyException_SetCause(exception.ptr(), cause.release().ptr());
    PyErr_SetObject(closest.ptr(), exception.ptr());
  } catch (nb::python_error& failure) {
    failure.restore();
  } catch (const std::exception& failure) {
    PyErr_SetString(PyExc_SystemError, failure.what());
  }
}

}  // namespace

nb::handle add_error_class(nb::module_& module, const char* name, const char* doc,
                           std::initializer_list<nb::handle> bases, const std::type_info& type,
                           bool (*matches)(const Error*), FieldWriter write_fields) {
  nb::list base_list;
  for (const nb::handle base : bases) base_list.append(base);
  const std::string full_name = std::string(nb::str(module.attr("__name__")).c_str()) + "." + name;
  const nb::handle python_class =
      PyErr_NewExceptionWithDoc(full_name.c_str(), doc, nb::tuple(base_list).ptr(), nullptr);
  if (!python_class.is_valid()) throw nb::python_error();
  module.attr(name) = python_class;
  error_classes().push_back({&type, python_class, matches, std::move(write_fields)});
  return python_class;
}

nb::handle error_class(const std::type_info& type) {
  for (const ErrorClass& candidate : error_classes()) {
    if (*candidate.type == type) return candidate.python_class;
  }
  throw std::logic_error(std::string("no Python class is bound for ") + type.name());
}

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      raise(error);
    }
  });
}

void set_python_error() noexcept {
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const Error& error) {
    raise(error);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

}  // namespace phalanx::python
