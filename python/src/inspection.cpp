#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "bindings.hpp"
#include "text.hpp"

namespace phalanx::python {
namespace {

struct NamespaceInfo {};

DType dtype_of_either(nb::handle array_or_dtype, const char* op) {
  const Array* x = as_array(array_or_dtype);
  return x != nullptr ? x->dtype() : to_dtype(array_or_dtype, op);
}

/// `kinds` is a dtype, the name of a kind, or a tuple of those. Every entry is checked.
bool is_any_of(DType dtype, nb::handle kinds, const char* op) {
  bool found = false;
  for (const nb::handle kind : nb::isinstance<nb::tuple>(kinds) ? nb::tuple(kinds) : nb::make_tuple(kinds)) {
    found |= nb::isinstance<nb::str>(kind) ? isdtype(dtype, parse_dtype_kind(printable(kind)))
                                           : dtype == to_dtype(kind, op);
  }
  return found;
}

DType result_type_of(const nb::args& arguments) {
  std::vector<DType> dtypes;
  std::vector<Scalar> numbers;
  for (const nb::handle argument : arguments) {
    if (const auto number = as_scalar(argument, true, "result_type")) {
      numbers.push_back(*number);
    } else {
      dtypes.push_back(dtype_of_either(argument, "result_type"));
    }
  }
  return result_type(dtypes, numbers);
}

bool can_cast_of(nb::handle from, nb::handle to) {
  const DType target = to_dtype(to, "can_cast");
  const Array* x = as_array(from);
  return x != nullptr ? can_cast(*x, target) : can_cast(to_dtype(from, "can_cast"), target);
}

void bind_limits(nb::module_& module) {
  nb::class_<FloatInfo>(module, "FloatInfo", "The limits of a floating dtype.", nb::is_final())
      .def_ro("bits", &FloatInfo::bits)
      .def_ro("eps", &FloatInfo::eps, "The distance from 1 to the next larger value.")
      .def_ro("max", &FloatInfo::max)
      .def_ro("min", &FloatInfo::min)
      .def_ro("smallest_normal", &FloatInfo::smallest_normal)
      .def_ro("dtype", &FloatInfo::dtype)
      .def("__repr__", fields_repr);
  nb::class_<IntegerInfo>(module, "IntegerInfo", "The limits of an integer dtype.", nb::is_final())
      .def_ro("bits", &IntegerInfo::bits)
      .def_ro("max", &IntegerInfo::max)
      .def_ro("min", &IntegerInfo::min)
      .def_ro("dtype", &IntegerInfo::dtype)
      .def("__repr__", fields_repr);
  module.def("finfo", [](nb::handle type) { return finfo(dtype_of_either(type, "finfo")); });
  module.def("iinfo", [](nb::handle type) { return iinfo(dtype_of_either(type, "iinfo")); });
}

nb::dict capabilities(NamespaceInfo /*self*/) {
  const inspection::Capabilities has = inspection::capabilities();
  nb::dict result;
  result["boolean indexing"] = has.boolean_indexing;
  result["data-dependent shapes"] = has.data_dependent_shapes;
  result["max dimensions"] = has.max_dimensions;
  return result;
}

nb::dict default_dtypes(NamespaceInfo /*self*/, nb::handle device) {
  (void)to_optional_device(device, "default_dtypes");
  const inspection::DefaultDTypes defaults = inspection::default_dtypes();
  nb::dict result;
  result["real floating"] = defaults.real_floating;
  result["complex floating"] = defaults.complex_floating;
  result["integral"] = defaults.integral;
  result["indexing"] = defaults.indexing;
  return result;
}

nb::dict dtypes(NamespaceInfo /*self*/, nb::handle device, nb::handle kind) {
  const std::optional<Device> on = to_optional_device(device, "dtypes");
  nb::dict result;
  for (const DType dtype : without_gil([&] { return inspection::dtypes(on); })) {
    if (kind.is_none() || is_any_of(dtype, kind, "dtypes")) result[to_string(dtype).c_str()] = dtype;
  }
  return result;
}

nb::module_ array_namespace(const Array& /*x*/, nb::handle version) {
  // Each version of the standard is met by the next.
  constexpr auto kVersions =
      std::to_array<std::string_view>({"2021.12", "2022.12", "2023.12", "2024.12", kArrayApiVersion});
  if (!version.is_none() && std::ranges::count(kVersions, printable(version)) == 0) {
    throw ValueError(fmt::format("__array_namespace__: version {} is not supported; the versions are {}",
                                 printable(version), fmt::join(kVersions, ", ")));
  }
  return nb::module_::import_("phalanx");
}

void bind_namespace(nb::module_& module) {
  nb::class_<NamespaceInfo>(module, "NamespaceInfo", "What the library and its devices support.",
                            nb::is_final())
      .def("capabilities", capabilities)
      .def("default_device", [](NamespaceInfo /*self*/) { return without_gil(default_device); })
      .def("devices", [](NamespaceInfo /*self*/) { return nb::tuple(nb::cast(without_gil(devices))); })
      .def("default_dtypes", default_dtypes, nb::kw_only(), "device"_a = nb::none())
      .def("dtypes", dtypes, nb::kw_only(), "device"_a = nb::none(), "kind"_a = nb::none(),
           "The standard's dtypes that the device has. All devices also have float16 and bfloat16.");
  module.def("__array_namespace_info__", [] { return NamespaceInfo{}; });
  module.attr("__array_api_version__") = std::string(kArrayApiVersion);
  nb::borrow<nb::class_<Array>>(nb::type<Array>())
      .def("__array_namespace__", array_namespace, nb::kw_only(), "api_version"_a = nb::none());
}

}  // namespace

void bind_inspection(nb::module_& module) {
  module.def("result_type", result_type_of, "arrays_and_dtypes"_a);
  module.def("can_cast", can_cast_of,
             "Whether the first dtype promotes to the second and, if it is an integer, keeps every value.");
  module.def(
      "isdtype",
      [](nb::handle dtype, nb::handle kind) {
        return is_any_of(to_dtype(dtype, "isdtype"), kind, "isdtype");
      },
      "dtype"_a, "kind"_a);
  bind_limits(module);
  bind_namespace(module);
}

}  // namespace phalanx::python
