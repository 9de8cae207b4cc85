// The products that both `phalanx` and `phalanx.linalg` have, and their mode.
#include <nanobind/stl/string.h>

#include <string>
#include <vector>

#include "bindings.hpp"

namespace phalanx::python {
namespace {

std::vector<int> axis_list(nb::handle axes) {
  if (axes.is_none()) throw TypeError("tensordot: a list of axes cannot be None");
  return to_axes(axes, "tensordot").list().value();
}

Array contract(const Array& a, const Array& b, nb::handle axes) {
  if (int count = 0; nb::try_cast(axes, count)) return tensordot(a, b, count);
  if (!nb::isinstance<nb::sequence>(axes) || nb::len(axes) != 2)
    throw TypeError("tensordot: axes must be an integer, or a pair of sequences of axes");
  return tensordot(a, b, axis_list(axes[0]), axis_list(axes[1]));
}

}  // namespace

void bind_products(nb::module_& module) {
  module.def("matmul", matmul);
  module.def("tensordot", contract, nb::arg(), nb::arg(), nb::kw_only(), "axes"_a = 2);
  module.def("vecdot", vecdot, nb::arg(), nb::arg(), nb::kw_only(), "axis"_a = -1);
}

void bind_matmul_mode(nb::module_& module) {
  module.def("matmul_mode", [] { return to_string(matmul_mode()); });
  module.def(
      "set_matmul_mode", [](const std::string& mode) { set_matmul_mode(mode); }, "mode"_a,
      "How all threads multiply float32 matrices from now on: 'plain', 'split' (tensor cores at float32 "
      "accuracy) or 'tf32'.");
}

}  // namespace phalanx::python
