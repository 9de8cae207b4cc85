#include <nanobind/stl/string.h>

#include <vector>

#include "bindings.hpp"
#include "core/small_vector.hpp"
#include "exec/eval.hpp"
#include "sequences.hpp"
#include "signatures.hpp"

namespace phalanx::python {
namespace {

void eval_of(const nb::args& arguments) {
  const std::vector<Array> arrays = to_arrays(arguments, "eval");
  without_gil([&] { eval(arrays); });
}

PyObject* eval_directly(std::span<PyObject* const> arguments) {
  core::SmallVector<const Array*, 8> arrays;
  std::int64_t largest = 0;
  for (PyObject* argument : arguments) {
    if (arrays.emplace_back(as_array(argument)) == nullptr) return nullptr;
    largest = std::max(largest, arrays[arrays.size() - 1]->size());
  }
  sharing_gil(largest, [&] { exec::eval(arrays); });
  return Py_NewRef(Py_None);
}

std::string explain_of(const nb::args& arguments) {
  const std::vector<Array> arrays = to_arrays(arguments, "explain");
  return without_gil([&] { return explain(arrays); });
}

void synchronize_of(nb::handle device) {
  const std::optional<Device> target = to_optional_device(device, "synchronize");
  without_gil([&] { synchronize(target); });
}

}  // namespace

void bind_evaluation(nb::module_& module) {
  module.def("eval", eval_of, "arrays"_a, "Starts the pending work of the arrays, and does not wait.");
  add_shortcut(module, "eval", eval_directly);
  module.def("synchronize", synchronize_of, "device"_a = nb::none(),
             "Waits for all started work, on one device or on all, and starts none.");
  module.def("explain", explain_of, "arrays"_a,
             "The kernels that eval would launch, what each fuses, and the bytes that it moves.");
}

}  // namespace phalanx::python
