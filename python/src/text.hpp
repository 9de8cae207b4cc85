// Python objects as text.
#pragma once

#include <nanobind/nanobind.h>

#include <string>

#include "convert.hpp"

namespace phalanx::python {

/// `str(value)`, with escapes for what UTF-8 cannot hold.
inline std::string printable(nb::handle value) {
  const auto text = nb::cast<nb::bytes>(nb::str(value).attr("encode")("utf-8", "backslashreplace"));
  return {text.c_str(), text.size()};
}

/// A `__repr__` that shows every field, so that the fields are listed once.
inline nb::str fields_repr(nb::handle self) {
  nb::list fields;
  for (const nb::handle name : self.type().attr("__dict__")) {
    if (nb::str(name).c_str()[0] != '_') fields.append(nb::str("{}={}").format(name, self.attr(name)));
  }
  return nb::str("{}({})").format(self.type().attr("__name__"), nb::str(", ").attr("join")(fields));
}

}  // namespace phalanx::python
