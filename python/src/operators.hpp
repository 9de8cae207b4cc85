// The operators of Array, as type slots, which Python calls with no lookup and no parsing of arguments.
#pragma once

#include <nanobind/nanobind.h>

namespace phalanx::python {

/// Arithmetic, comparison and subscript slots, ended by a null entry.
[[nodiscard]] const PyType_Slot* array_operators();

}  // namespace phalanx::python
