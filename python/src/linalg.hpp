// The functions that `phalanx` and `phalanx.linalg` share.
#pragma once

#include <nanobind/nanobind.h>

namespace phalanx::python {

/// Adds `tensordot` and `vecdot`.
void bind_products(nanobind::module_& module);

}  // namespace phalanx::python
