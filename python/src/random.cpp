#include "bindings.hpp"

namespace phalanx::python {

void bind_random(nb::module_& /*module*/) {}

}  // namespace phalanx::python
