#include "bindings.hpp"

namespace phalanx::python {

void bind_exchange(nb::module_& /*module*/) {}

}  // namespace phalanx::python
