// The parts of the extension module.
#pragma once

#include <nanobind/nanobind.h>

#include <phalanx/phalanx.hpp>

#include "convert.hpp"
#include "gil.hpp"

namespace phalanx::python {

using namespace nb::literals;

// Whatever these add to `module` without a leading underscore is a public name of `phalanx`.
void bind_dtypes(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_errors(nb::module_& module);
void bind_array(nb::module_& module);
void bind_inspection(nb::module_& module);
void bind_creation(nb::module_& module);
void bind_elementwise(nb::module_& module);
void bind_reductions(nb::module_& module);
void bind_products(nb::module_& module);
void bind_matmul_mode(nb::module_& module);
void bind_indexing(nb::module_& module);
void bind_manipulation(nb::module_& module);
void bind_evaluation(nb::module_& module);
void bind_capture(nb::module_& module);
void bind_ordering(nb::module_& module);
void bind_exchange(nb::module_& module);
void bind_files(nb::module_& module);

/// Runs last. `module` is `phalanx._core._dist`, which `phalanx/dist.py` imports from. Classes and functions
/// added to it report `phalanx.dist` as their module.
void bind_dist(nb::module_& module);
/// Likewise for the other submodules.
void bind_kernels(nb::module_& module);
void bind_linalg(nb::module_& module);
void bind_fft(nb::module_& module);
void bind_random(nb::module_& module);

}  // namespace phalanx::python
