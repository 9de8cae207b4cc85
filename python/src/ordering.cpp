#include "bindings.hpp"

namespace phalanx::python {

void bind_ordering(nb::module_& /*module*/) {}

}  // namespace phalanx::python
