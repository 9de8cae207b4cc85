#include "bindings.hpp"

namespace phalanx::python {
namespace {

// Classes take their `__module__` from the module's name, and pickles and messages should show the public
// one.
void bind_as(const char* public_name, nb::module_& module, void (*bind)(nb::module_&)) {
  const nb::object name = module.attr("__name__");
  module.attr("__name__") = public_name;
  bind(module);
  module.attr("__name__") = name;
}

void bind_core(nb::module_& module) {
  bind_dtypes(module);
  bind_devices(module);
  bind_errors(module);
  bind_array(module);
  bind_creation(module);
  bind_elementwise(module);
  bind_reductions(module);
  bind_manipulation(module);
  bind_evaluation(module);
}

}  // namespace
}  // namespace phalanx::python

NB_MODULE(_core, module) {
  namespace python = phalanx::python;
  // The dtypes and the error classes are kept for the life of the process on purpose.
  nanobind::set_leak_warnings(false);
  python::let_signals_end_waits();
  module.attr("__version__") = PHALANX_VERSION;
  python::bind_as("phalanx", module, python::bind_core);
  nanobind::module_ dist = module.def_submodule("_dist");
  python::bind_as("phalanx.dist", dist, python::bind_dist);
  nanobind::module_ kernels = module.def_submodule("_kernels");
  python::bind_as("phalanx.kernels", kernels, python::bind_kernels);
}
