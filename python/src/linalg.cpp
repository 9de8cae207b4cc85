#include "bindings.hpp"

namespace phalanx::python {

void bind_linalg(nb::module_& /*module*/) {}

}  // namespace phalanx::python
