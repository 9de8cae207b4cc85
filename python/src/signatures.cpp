#include "signatures.hpp"

#include <structmember.h>

#include <array>
#include <cstddef>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "errors.hpp"

namespace phalanx::python {
namespace {

/// Passes calls and attributes on to `target`, one of nanobind's functions.
struct Function {
  PyObject base;
  vectorcallfunc call;
  PyObject* target;
  const Shortcut* shortcut;  ///< May be null.
};

/// By nanobind's function. They last as long as the process.
std::unordered_map<PyObject*, Shortcut>& shortcuts() {
  static auto& all = *new std::unordered_map<PyObject*, Shortcut>;
  return all;
}

PyObject* target_of(PyObject* self) { return reinterpret_cast<Function*>(self)->target; }

PyObject* call(PyObject* self, PyObject* const* arguments, std::size_t count, PyObject* keywords) {
  const Shortcut* shortcut = reinterpret_cast<Function*>(self)->shortcut;
  if (shortcut != nullptr && keywords == nullptr) {
    const std::span given(arguments, static_cast<std::size_t>(PyVectorcall_NARGS(count)));
    PyObject* result = guarded(nullptr, [&] { return (*shortcut)(given); });
    if (result != nullptr || PyErr_Occurred() != nullptr) return result;
  }
  return PyObject_Vectorcall(target_of(self), arguments, count, keywords);
}

PyObject* signature(PyObject* self, void* /*closure*/) {
  return guarded(nullptr, [&] {
    const nb::handle target = target_of(self);
    return nb::module_::import_("phalanx._signatures").attr("signature_of")(target).release().ptr();
  });
}

// A string tells pickle to save a reference to that name in the module.
PyObject* pickled_name(PyObject* self, PyObject* /*unused*/) {
  return PyObject_GetAttrString(target_of(self), "__qualname__");
}

PyObject* attribute(PyObject* self, PyObject* name) {
  for (const char* theirs : {"__name__", "__qualname__", "__module__", "__doc__"}) {
    if (PyUnicode_CompareWithASCIIString(name, theirs) == 0) return PyObject_GetAttr(target_of(self), name);
  }
  return PyObject_GenericGetAttr(self, name);
}

PyObject* signature_text(PyObject* self) {
  const nb::object name = nb::steal(pickled_name(self, nullptr));
  return name.is_valid() ? PyUnicode_FromFormat("<phalanx function %U>", name.ptr()) : nullptr;
}

PyObject* as_method(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  return instance == nullptr ? Py_NewRef(self) : PyMethod_New(self, instance);
}

// Having `__get__` at all is what makes `inspect` and `help` take it for a routine.
PyObject* as_itself(PyObject* self, PyObject* /*instance*/, PyObject* /*type*/) { return Py_NewRef(self); }

void destroy(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  Py_DECREF(target_of(self));
  type->tp_free(self);
  Py_DECREF(type);
}

nb::object make_type(const char* name, descrgetfunc get, unsigned flags) {
  static std::array members{
      PyMemberDef{"__vectorcalloffset__", T_PYSSIZET, offsetof(Function, call), READONLY, nullptr},
      PyMemberDef{}};
  static std::array properties{PyGetSetDef{"__signature__", signature, nullptr, nullptr, nullptr},
                               PyGetSetDef{}};
  static std::array methods{PyMethodDef{"__reduce__", pickled_name, METH_NOARGS, nullptr}, PyMethodDef{}};
  std::array slots{PyType_Slot{Py_tp_members, members.data()},
                   PyType_Slot{Py_tp_getset, properties.data()},
                   PyType_Slot{Py_tp_methods, methods.data()},
                   PyType_Slot{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                   PyType_Slot{Py_tp_getattro, reinterpret_cast<void*>(attribute)},
                   PyType_Slot{Py_tp_repr, reinterpret_cast<void*>(signature_text)},
                   PyType_Slot{Py_tp_descr_get, reinterpret_cast<void*>(get)},
                   PyType_Slot{Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                   PyType_Slot{}};
  flags |= Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION;
  PyType_Spec spec{name, sizeof(Function), 0, flags, slots.data()};
  nb::object type = nb::steal(PyType_FromSpec(&spec));
  if (!type.is_valid()) throw nb::python_error();
  return type;
}

/// Wraps those attributes of `scope` whose type has the name `theirs`.
void wrap_all(nb::handle scope, std::string_view theirs, nb::handle ours) {
  for (const auto [name, value] : nb::cast<nb::dict>(scope.attr("__dict__").attr("copy")())) {
    // nanobind calls a constructor directly, and so must recognize it.
    if (Py_TYPE(value.ptr())->tp_name != theirs || name.equal(nb::str("__init__"))) continue;
    auto* function = PyObject_New(Function, reinterpret_cast<PyTypeObject*>(ours.ptr()));
    if (function == nullptr) throw nb::python_error();
    function->call = call;
    function->target = value.inc_ref().ptr();
    const auto found = shortcuts().find(function->target);
    function->shortcut = found != shortcuts().end() ? &found->second : nullptr;
    nb::setattr(scope, name, nb::steal(&function->base));
  }
}

}  // namespace

void add_shortcut(nb::module_& module, const char* name, Shortcut shortcut) {
  shortcuts().emplace(module.attr(name).ptr(), std::move(shortcut));
}

void add_signatures(nb::module_& module) {
  static const nb::handle function = make_type("phalanx.function", as_itself, 0).release();
  static const nb::handle method =
      make_type("phalanx.method", as_method, Py_TPFLAGS_METHOD_DESCRIPTOR).release();
  wrap_all(module, "nanobind.nb_func", function);
  for (const nb::handle value : module.attr("__dict__").attr("values")()) {
    if (!value.is_type() || !nb::type_check(value)) continue;
    wrap_all(value, "nanobind.nb_method", method);
    wrap_all(value, "nanobind.nb_func", function);
  }
}

}  // namespace phalanx::python
