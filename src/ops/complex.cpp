#include "ops/complex.hpp"

#include <phalanx/elementwise.hpp>

#include "core/shapes.hpp"
#include "ops/operands.hpp"

namespace phalanx::ops {

Array make_complex(const Operand& real, const Operand& imaginary) {
  const Array& first = *(real.array() != nullptr ? real : imaginary).array();
  const Array& second = *(imaginary.array() != nullptr ? imaginary : real).array();
  check_same_device("complex", first, second);
  const DType part = core::real_dtype(result_type(core::complex_dtype(first.dtype()), second.dtype()));
  return exec::join_parts(first.device(), core::broadcast("complex", first.shape(), second.shape()),
                          as_input(real, part), as_input(imaginary, part));
}

Array squared_magnitude(const Array& x) {
  return core::is_complex(x.dtype()) ? square(real(x)) + square(imag(x)) : square(x);
}

}  // namespace phalanx::ops
