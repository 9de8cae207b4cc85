#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <cmath>
#include <cstdint>

#include "bindings.hpp"
#include "core/dtypes.hpp"
#include "host.hpp"
#include "operators.hpp"

namespace phalanx::python {
namespace {

nb::object item(const Array& x) {
  return scalar_object(without_gil([&] { return x.item(); }));
}

nb::object only_number(const Array& x, const char* op) {
  if (x.size() != 1) {
    throw TypeError(fmt::format("{}: an array of shape {} is not one number", op, to_string(x.shape())));
  }
  return item(x);
}

nb::object only_real(const Array& x, const char* op) {
  if (core::is_complex(x.dtype()))
    throw TypeError(fmt::format("{}: the array is {}; use abs, real or imag", op, to_string(x.dtype())));
  return only_number(x, op);
}

bool truth(const Array& x) {
  if (x.size() != 1) {
    throw ValueError(fmt::format("bool: the truth of an array of shape {} is ambiguous; use any or all",
                                 to_string(x.shape())));
  }
  return PyObject_IsTrue(item(x).ptr()) == 1;
}

nb::object as_complex(const Array& x) {
  const nb::object number = only_number(x, "complex");
  // The standard asks this of a real NaN.
  const bool is_nan = PyFloat_Check(number.ptr()) && std::isnan(PyFloat_AS_DOUBLE(number.ptr()));
  const nb::object make = nb::module_::import_("builtins").attr("complex");
  return is_nan ? make(number, number) : make(number);
}

nb::object as_index(const Array& x) {
  if (x.ndim() != 0 || !core::is_integer(x.dtype())) {
    throw TypeError(fmt::format("only an integer array of shape () can stand for an integer, got {} {}",
                                to_string(x.dtype()), to_string(x.shape())));
  }
  return item(x);
}

std::int64_t length(const Array& x) {
  if (x.ndim() == 0) throw TypeError("an array of shape () has no length and no rows");
  return x.shape()[0];
}

nb::object rows(const Array& x) {
  const nb::module_ builtins = nb::module_::import_("builtins");
  return builtins.attr("map")(wrap(x).attr("__getitem__"), builtins.attr("range")(length(x)));
}

Array transpose(const Array& x) {
  if (x.ndim() != 2) {
    throw ValueError(
        fmt::format("T: expected two axes, got shape {}; use mT or permute_dims", to_string(x.shape())));
  }
  return matrix_transpose(x);
}

nb::object to_numpy_as(const Array& x, nb::handle dtype, std::optional<bool> copy) {
  if (copy == false)
    throw ValueError("numpy.asarray: copy=False cannot be met, since an array is always copied");
  return numpy().attr("asarray")(to_numpy(x), dtype);
}

nb::str text(const Array& x) {
  return nb::str(without_gil([&] { return to_string(x); }).c_str());
}

void bind_conversions(nb::class_<Array>& type) {
  type.def("item", item, "Waits for the one element of an array of size 1.")
      .def("tolist", [](const Array& x) { return to_numpy(x).attr("tolist")(); })
      .def("__array__", to_numpy_as, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__bool__", truth)
      .def("__int__", [](const Array& x) { return nb::int_(only_real(x, "int")); })
      .def("__float__", [](const Array& x) { return nb::float_(only_real(x, "float")); })
      .def("__complex__", as_complex)
      .def("__index__", as_index)
      .def("__repr__", text)
      .def("__format__", [](const Array& x, const nb::str& spec) {
        return nb::len(spec) == 0 ? nb::object(text(x)) : only_number(x, "format").attr("__format__")(spec);
      });
}

void bind_copies(nb::class_<Array>& type) {
  type.def("__copy__", [](const Array& x) { return copy(x); })
      .def("__deepcopy__", [](const Array& x, nb::handle /*memo*/) { return copy(x); })
      .def("__reduce__",
           [](const Array& x) {
             return nb::make_tuple(nb::module_::import_("copyreg").attr("__newobj__"),
                                   nb::make_tuple(nb::type<Array>()),
                                   nb::make_tuple(to_numpy(x), to_string(x.device()), x.dtype()));
           })
      .def("__setstate__", [](Array* self, const nb::tuple& state) {
        if (state.size() != 3) throw ValueError("unpickle: expected the values, the device and the dtype");
        const DType dtype = to_dtype(state[2], "unpickle");
        new (self) Array(from_host(state[0], dtype, to_device(state[1], "unpickle"), "unpickle"));
      });
}

}  // namespace

void bind_array(nb::module_& module) {
  nb::class_<Array> type(
      module, "Array",
      "An array on one device. Work is deferred until a value is needed, and results are always "
      "those of running each line at once. Views share storage and write through.",
      nb::type_slots(array_operators()), nb::is_final(), nb::is_weak_referenceable(), nb::pooled());
  type.def_prop_ro("shape", &Array::shape)
      .def_prop_ro("ndim", &Array::ndim)
      .def_prop_ro("size", &Array::size)
      .def_prop_ro("nbytes", &Array::nbytes)
      .def_prop_ro("dtype", &Array::dtype)
      .def_prop_ro("device", &Array::device)
      .def_prop_ro("T", transpose)
      .def_prop_ro("mT", matrix_transpose)
      .def(
          "to_device",
          [](const Array& x, nb::handle device, nb::handle stream) {
            if (!stream.is_none()) throw ValueError("to_device: stream must be None");
            const Device target = to_device(device, "to_device");
            return without_gil([&] { return x.to_device(target); });
          },
          nb::arg(), nb::kw_only(), "stream"_a = nb::none(),
          "This array if it is on the device, else a copy there.")
      .def("__len__", length)
      .def("__iter__", rows)
      .def("__reversed__", [](const Array& x) { return rows(x[Slice{length(x) - 1, std::nullopt, -1}]); })
      .def("__contains__",
           [](const Array& x, nb::handle value) { return truth(any(x == to_operand(value, &x, "in"))); });
  // NumPy then leaves `number * x` to our reflected operator.
  type.attr("__array_ufunc__") = nb::none();
  bind_conversions(type);
  bind_copies(type);
}

}  // namespace phalanx::python
