// The library's errors as Python exceptions.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <initializer_list>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include <phalanx/errors.hpp>

#include "convert.hpp"
#include "text.hpp"

namespace phalanx::python {

/// Fills a dict with the attributes of an error's exception. Those of its base classes are added for it.
using FieldWriter = std::function<void(const Error&, nb::dict&)>;

/// What `bind_error` is made of.
nb::handle add_error_class(nb::module_& module, const char* name, const char* doc,
                           std::initializer_list<nb::handle> bases, const std::type_info& type,
                           bool (*matches)(const Error*), FieldWriter write_fields);
[[nodiscard]] nb::handle error_class(const std::type_info& type);

/// The Python class of an error type that is bound already.
template <class E>
[[nodiscard]] nb::handle error_class() {
  return error_class(typeid(E));
}

/// Adds the exception class `name` to `module`, and raises it for `E` from then on. Bind a base before the
/// types that derive from it. `fields` sets the attributes, whose values must be picklable:
///
///     bind_error<Timeout>(module, "Timeout", "Some ranks did not arrive.", {error_class<CommError>()},
///                         [](const Timeout& error, nb::dict& fields) { fields["ranks"] = error.ranks; });
template <class E>
nb::handle bind_error(nb::module_& module, const char* name, const char* doc,
                      std::initializer_list<nb::handle> bases,
                      void (*fields)(const E&, nb::dict&) = nullptr) {
  return add_error_class(
      module, name, doc, bases, typeid(E),
      [](const Error* error) { return dynamic_cast<const E*>(error) != nullptr; },
      [fields](const Error& error, nb::dict& out) {
        if (fields != nullptr) fields(static_cast<const E&>(error), out);
      });
}

/// Makes nanobind's functions raise the bound classes.
void translate_errors();

/// Sets the exception that is being handled as Python's current error.
void set_python_error() noexcept;

/// Runs the body of a type slot, which must not throw. Returns `failure` with Python's error set if `body`
/// does.
template <class Body>
std::invoke_result_t<Body> guarded(std::invoke_result_t<Body> failure, Body&& body) noexcept {
  try {
    return std::forward<Body>(body)();
  } catch (...) {
    set_python_error();
    return failure;
  }
}

}  // namespace phalanx::python
