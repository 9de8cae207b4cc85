// Reading and adding at positions that an array holds.
#include <nanobind/stl/optional.h>

#include <optional>

#include "bindings.hpp"

namespace phalanx::python {
namespace {

Array repeat_of(const Array& x, nb::handle repeats, std::optional<int> axis) {
  const Operand counts = to_operand(repeats, nullptr, "repeat");
  return without_gil([&] { return repeat(x, counts, axis); });
}

Array scatter_add_of(const Array& x, const Array& indices, nb::handle values, int axis) {
  const Operand operand = to_operand(values, &x, "scatter_add");
  return without_gil([&] { return scatter_add(x, indices, operand, axis); });
}

}  // namespace

void bind_indexing(nb::module_& module) {
  module.def("repeat", repeat_of, nb::arg(), nb::arg(), nb::kw_only(), "axis"_a = nb::none(),
             "An array of repeats waits for the device, to learn their sum.");
  module.def("take_along_axis", take_along_axis, nb::arg(), nb::arg(), nb::kw_only(), "axis"_a = -1,
             nb::call_guard<ReleaseGil>());
  module.def("take", take, nb::arg(), nb::arg(), nb::kw_only(), "axis"_a = nb::none(),
             "A position out of range is an IndexError when the result is read, or at synchronize.");
  module.def(
      "scatter_add", scatter_add_of, "x"_a, "indices"_a, "values"_a, "axis"_a = 0,
      "A copy of x with values added at indices along axis; repeated positions add up. On a GPU, float "
      "sums may differ in the last bits between runs.");
}

}  // namespace phalanx::python
