#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include <array>
#include <string>

#include "bindings.hpp"
#include "core/dtypes.hpp"
#include "host.hpp"

namespace phalanx::python {
namespace {

// A class and not an enumeration, which would show the numeric values.
struct DTypeObject {
  DType dtype;
};

constexpr auto kDTypes = [] {
  std::array<DType, core::kDTypeCount> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<DType>(i);
  return all;
}();
std::array<nb::handle, kDTypes.size()> dtype_objects;

}  // namespace

nb::handle dtype_object(DType dtype) { return dtype_objects[static_cast<std::size_t>(dtype)]; }

std::optional<DType> as_dtype(nb::handle value) {
  for (const DType dtype : kDTypes) {
    if (value.is(dtype_object(dtype))) return dtype;
  }
  return std::nullopt;
}

std::optional<DType> dtype_named(const std::string& name) {
  for (const DType dtype : kDTypes) {
    if (to_string(dtype) == name) return dtype;
  }
  return std::nullopt;
}

TypeError unsupported_dtype(const std::string& name, const char* op) {
  std::string known;
  for (const DType dtype : kDTypes) known += (known.empty() ? "" : ", ") + to_string(dtype);
  return TypeError(fmt::format("{}: dtype {} is not supported; the dtypes are {}", op, name, known));
}

DType to_dtype(nb::handle value, const char* op) {
  if (const auto dtype = as_dtype(value)) return *dtype;
  if (nb::isinstance<nb::str>(value) && value.equal(nb::str("bfloat16"))) return DType::BFloat16;
  std::string name = nb::repr(value).c_str();
  try {
    // NumPy reads None as float64.
    if (!value.is_none()) name = nb::cast<std::string>(numpy().attr("dtype")(value).attr("name"));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
  }
  if (const auto dtype = dtype_named(name)) return *dtype;
  throw unsupported_dtype(name, op);
}

std::optional<DType> to_optional_dtype(nb::handle value, const char* op) {
  return value.is_none() ? std::nullopt : std::optional(to_dtype(value, op));
}

void bind_dtypes(nb::module_& module) {
  const auto name = [](const DTypeObject& self) { return to_string(self.dtype); };
  nb::class_<DTypeObject>(module, "DType", "The type of an array's elements, such as phalanx.float32.",
                          nb::is_final())
      .def_prop_ro("itemsize", [](const DTypeObject& self) { return itemsize(self.dtype); })
      .def("__str__", name)
      .def("__repr__", [](const DTypeObject& self) { return "phalanx." + to_string(self.dtype); })
      // A string tells pickle to save a reference to that name in the module.
      .def("__reduce__", name);
  for (const DType dtype : kDTypes) {
    dtype_objects[static_cast<std::size_t>(dtype)] = nb::cast(DTypeObject{dtype}).release();
    module.attr(to_string(dtype).c_str()) = dtype_object(dtype);
  }
}

}  // namespace phalanx::python
