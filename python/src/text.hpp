// Python objects as text, and text as Python objects.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

#include "convert.hpp"

namespace phalanx::python {

/// `str(value)`, with escapes for what UTF-8 cannot hold.
[[nodiscard]] std::string printable(nb::handle value);

/// A `str` for the library to check: a lone surrogate becomes bytes that are not UTF-8.
[[nodiscard]] std::string unchecked_text(nb::handle text);

/// As the last line of a traceback spells it, such as "KeyError: 3". If its `__str__` raises, only its type.
[[nodiscard]] std::string exception_text(nb::handle exception);

/// Text from a file, a driver or a peer, which need not be UTF-8. Other bytes appear as escapes.
[[nodiscard]] nb::str lossy_text(std::string_view text);

/// A `__repr__` that shows every field, so that the fields are listed once.
[[nodiscard]] nb::str fields_repr(nb::handle self);

}  // namespace phalanx::python
