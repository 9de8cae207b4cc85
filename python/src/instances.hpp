// Python objects for new arrays.
#pragma once

#include "convert.hpp"

namespace phalanx::python {

/// As `wrap(make())`, but the array is made in its place. A copy would cost two atomic operations.
template <class Make>
[[nodiscard]] PyObject* new_instance(const Make& make) {
  static const nb::handle type = nb::type<Array>();
  nb::object result = nb::inst_alloc(type);
  new (nb::inst_ptr<Array>(result)) Array(make());
  nb::inst_mark_ready(result);
  return result.release().ptr();
}

}  // namespace phalanx::python
