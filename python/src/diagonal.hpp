// The number of a diagonal, as an argument.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>

namespace phalanx::python {

/// Any integer will do, since those beyond 64 bits all lie outside the matrix.
struct Diagonal {
  std::int64_t number = 0;
};

}  // namespace phalanx::python

namespace nanobind::detail {

template <>
struct type_caster<phalanx::python::Diagonal> {
  NB_TYPE_CASTER(phalanx::python::Diagonal, const_name("int"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.number = PyNumber_AsSsize_t(source.ptr(), nullptr);
    if (value.number != -1 || PyErr_Occurred() == nullptr) return true;
    PyErr_Clear();
    return false;
  }
};

}  // namespace nanobind::detail
