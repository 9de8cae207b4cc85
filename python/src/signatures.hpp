// Functions that `inspect` and `pickle` understand.
#pragma once

#include <nanobind/nanobind.h>

namespace phalanx::python {

/// Replaces the functions of `module`, and the methods of its classes, with ones that have a `__signature__`
/// and pickle by name. nanobind's own have neither. Nothing can be overloaded afterwards.
void add_signatures(nanobind::module_& module);

}  // namespace phalanx::python
