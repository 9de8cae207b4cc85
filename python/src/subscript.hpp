// Python subscripts: integers, slices, None and `...`, masks and arrays of integers.
#pragma once

#include "convert.hpp"

namespace phalanx::python {

/// `x[key]`.
[[nodiscard]] Array read_subscript(const Array& x, nb::handle key);

/// `x[key] = value`. The value may also be a NumPy array or a list.
void write_subscript(const Array& x, nb::handle key, nb::handle value);

}  // namespace phalanx::python
