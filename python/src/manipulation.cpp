#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <optional>

#include "bindings.hpp"
#include "sequences.hpp"

namespace phalanx::python {
namespace {

auto along_axes(const char* name, Array (*function)(const Array&, const Axes&)) {
  return [name, function](const Array& x, nb::handle axis) { return function(x, to_axes(axis, name)); };
}

Array reshape_of(const Array& x, nb::handle shape, std::optional<bool> copy) {
  return reshape(x, to_shape(shape, "reshape"), copy);
}

Array broadcast_to_of(const Array& x, nb::handle shape) {
  return broadcast_to(x, to_shape(shape, "broadcast_to"));
}

Shape broadcast_shapes_of(const nb::args& shapes) {
  Shape result;
  for (const nb::handle shape : shapes)
    result = broadcast_shapes(result, to_shape(shape, "broadcast_shapes"));
  return result;
}

nb::tuple broadcast_arrays_of(const nb::args& arrays) {
  return to_tuple(broadcast_arrays(to_arrays(arrays, "broadcast_arrays")));
}

Array moveaxis_of(const Array& x, nb::handle source, nb::handle destination) {
  return moveaxis(x, to_axes(source, "moveaxis"), to_axes(destination, "moveaxis"));
}

nb::tuple unstack_of(const Array& x, int axis) { return to_tuple(unstack(x, axis)); }

Array tile_of(const Array& x, nb::handle repetitions) { return tile(x, to_shape(repetitions, "tile")); }

Array roll_of(const Array& x, nb::handle shift, nb::handle axis) {
  const Shape shifts = to_shape(shift, "roll");
  const Axes axes = to_axes(axis, "roll");
  return without_gil([&] { return roll(x, shifts, axes); });
}

}  // namespace

void bind_manipulation(nb::module_& module) {
  module.def("reshape", reshape_of, nb::arg(), "shape"_a, nb::kw_only(), "copy"_a = nb::none());
  module.def("permute_dims", permute_dims, nb::arg(), "axes"_a);
  module.def("moveaxis", moveaxis_of);
  module.def("matrix_transpose", matrix_transpose);
  module.def("broadcast_to", broadcast_to_of, nb::arg(), "shape"_a,
             "A view. It cannot be written to if it repeats elements.");
  module.def("broadcast_shapes", broadcast_shapes_of, "shapes"_a);
  module.def("broadcast_arrays", broadcast_arrays_of, "arrays"_a);
  module.def("expand_dims", along_axes("expand_dims", expand_dims), nb::arg(), "axis"_a = 0);
  module.def("squeeze", along_axes("squeeze", squeeze), nb::arg(), "axis"_a = nb::none());
  module.def("flip", along_axes("flip", flip), nb::arg(), nb::kw_only(), "axis"_a = nb::none());
  module.def("unstack", unstack_of, nb::arg(), nb::kw_only(), "axis"_a = 0);
  module.def("tile", tile_of);
  module.def("roll", roll_of, nb::arg(), "shift"_a, nb::kw_only(), "axis"_a = nb::none());
  module.def("concat", concat, nb::arg(), nb::kw_only(), "axis"_a.none() = 0, nb::call_guard<ReleaseGil>());
  module.def("stack", stack, nb::arg(), nb::kw_only(), "axis"_a = 0, nb::call_guard<ReleaseGil>());
}

}  // namespace phalanx::python
