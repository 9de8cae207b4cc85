// The functions of linear algebra that `phalanx` itself has.
#pragma once

#include <nanobind/nanobind.h>

namespace phalanx::python {

/// Adds `tensordot` and `vecdot`, which `phalanx.linalg` has too.
void bind_products(nanobind::module_& module);

/// Adds `matmul_mode` and `set_matmul_mode`.
void bind_matmul_mode(nanobind::module_& module);

}  // namespace phalanx::python
