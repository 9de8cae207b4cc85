#include "bindings.hpp"

namespace phalanx::python {

void bind_fft(nb::module_& /*module*/) {}

}  // namespace phalanx::python
