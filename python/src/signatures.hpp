// Functions that `inspect` and `pickle` understand.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <span>

namespace phalanx::python {

/// Takes positional arguments, and gives a new reference, or null to leave the call to nanobind.
using Shortcut = std::function<PyObject*(std::span<PyObject* const>)>;

/// Lets the commonest calls of a function that is bound already skip nanobind's dispatch, which costs as much
/// as a small operation. It takes effect in `add_signatures`.
void add_shortcut(nanobind::module_& module, const char* name, Shortcut shortcut);

/// Replaces the functions of `module`, and the methods of its classes, with ones that have a `__signature__`
/// and pickle by name. nanobind's own have neither. Nothing can be overloaded afterwards.
void add_signatures(nanobind::module_& module);

}  // namespace phalanx::python
