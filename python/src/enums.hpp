// Enumerations that people spell as text.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <string>
#include <string_view>

#include "convert.hpp"

namespace phalanx::python {

/// Orders the members of `type` as declared, and makes `str()` and pickle use `to_string` and `Type(text)`
/// use `parse`, which throws ValueError.
template <class Enum>
void spell_as_text(nb::enum_<Enum>& type, Enum (*parse)(std::string_view)) {
  type.def("__str__", [](Enum value) { return to_string(value); })
      .def("__reduce_ex__",
           [](Enum value, int /*protocol*/) {
             return nb::make_tuple(nb::cast(value).type(), nb::make_tuple(to_string(value)));
           })
      .def_static(
          "_missing_", [parse](nb::handle text) { return parse(nb::str(text).c_str()); }, nb::arg().none())
      .def(
          "__lt__", [](Enum a, Enum b) { return a < b; }, nb::is_operator(), nb::arg().noconvert())
      .def(
          "__le__", [](Enum a, Enum b) { return a <= b; }, nb::is_operator(), nb::arg().noconvert())
      .def(
          "__gt__", [](Enum a, Enum b) { return a > b; }, nb::is_operator(), nb::arg().noconvert())
      .def("__ge__", [](Enum a, Enum b) { return a >= b; }, nb::is_operator(), nb::arg().noconvert());
}

}  // namespace phalanx::python
