// Showing Python's collector the objects that a C++ object holds, so that it can free a cycle through them.
#pragma once

#include <nanobind/nanobind.h>

#include <array>

namespace phalanx::python {

/// For a class whose objects never change what they hold, and which has `int traverse(visitproc, void*)`.
template <class T>
nanobind::type_slots collected() {
  const traverseproc traverse = [](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    return nanobind::inst_ready(self) ? nanobind::inst_ptr<T>(self)->traverse(visit, arg) : 0;
  };
  static const std::array slots{PyType_Slot{Py_tp_traverse, reinterpret_cast<void*>(traverse)},
                                PyType_Slot{}};
  return {slots.data()};
}

}  // namespace phalanx::python
