// Between complex arrays and their parts.
#pragma once

#include <phalanx/array.hpp>

#include "exec/complex.hpp"

namespace phalanx::ops {

using exec::as_complex;
using exec::as_real;

/// A new array with these parts, which are real and broadcast. At least one is an array. It is complex128 if
/// an array among them is float64, and else complex64.
[[nodiscard]] Array make_complex(const Operand& real, const Operand& imaginary);

/// `x` may be real.
[[nodiscard]] Array squared_magnitude(const Array& x);

}  // namespace phalanx::ops
