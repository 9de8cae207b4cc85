// Surviving Python's way of ending daemon threads.
//
// Before 3.14, Python ends a thread that asks for the GIL during shutdown with `pthread_exit`. On Linux that
// unwinds its stack, which would drop Python objects without the GIL, and then crash. So the thread is parked
// where it would come back to us, as later versions do themselves.
//
// Any function that can run Python code may ask for the GIL. The linker sends the calls to those, ours and
// nanobind's, through the wrappers below. CMakeLists.txt reads their names from this file.
#ifdef __linux__

#include <Python.h>

#include <cstdarg>
#include <cstddef>
#include <tuple>

#include "core/park.hpp"

namespace phalanx::python {
namespace {

template <std::size_t Index, class Result, class... Parameters>
std::tuple_element_t<Index, std::tuple<Parameters...>> parameter_of(Result (*)(Parameters...));

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#define PARAMETER(name, index) decltype(parameter_of<index>(name)) a##index
#define WRAP(name, parameters, ...)                                        \
  extern "C" decltype(name) __real_##name;                                 \
  extern "C" auto __wrap_##name parameters {                               \
    return core::return_or_park(__real_##name __VA_OPT__(, ) __VA_ARGS__); \
  }
#define PARK_0(name) WRAP(name, (), )
#define PARK_1(name) WRAP(name, (PARAMETER(name, 0)), a0)
#define PARK_2(name) WRAP(name, (PARAMETER(name, 0), PARAMETER(name, 1)), a0, a1)
#define PARK_3(name) WRAP(name, (PARAMETER(name, 0), PARAMETER(name, 1), PARAMETER(name, 2)), a0, a1, a2)
#define PARK_4(name) \
  WRAP(name, (PARAMETER(name, 0), PARAMETER(name, 1), PARAMETER(name, 2), PARAMETER(name, 3)), a0, a1, a2, a3)

// The GIL itself, calls and imports.
PARK_1(PyEval_RestoreThread)
PARK_0(PyGILState_Ensure)
PARK_1(PyImport_ImportModule)
PARK_4(PyObject_Vectorcall)
PARK_4(PyObject_VectorcallMethod)
PARK_3(PyVectorcall_Call)

// Special methods.
PARK_1(PyBuffer_Release)
PARK_1(PyBytes_FromObject)
PARK_1(PyComplex_AsCComplex)
PARK_2(PyDict_Contains)
PARK_2(PyDict_GetItemWithError)
PARK_3(PyDict_SetItem)
PARK_2(PyDict_Update)
PARK_3(PyErr_NormalizeException)
PARK_1(PyErr_WriteUnraisable)
PARK_1(PyFloat_AsDouble)
PARK_1(PyIter_Next)
PARK_1(PyLong_AsLongLong)
PARK_2(PyLong_AsLongLongAndOverflow)
PARK_2(PyNumber_Add)
PARK_2(PyNumber_AsSsize_t)
PARK_1(PyNumber_Float)
PARK_1(PyNumber_Index)
PARK_1(PyNumber_Long)
PARK_2(PyNumber_Lshift)
PARK_2(PyNumber_Subtract)
PARK_1(PyOS_FSPath)
PARK_2(PyObject_GetAttr)
PARK_2(PyObject_GetAttrString)
PARK_3(PyObject_GetBuffer)
PARK_2(PyObject_GetItem)
PARK_1(PyObject_GetIter)
PARK_2(PyObject_HasAttr)
PARK_2(PyObject_IsInstance)
PARK_2(PyObject_IsSubclass)
PARK_1(PyObject_IsTrue)
PARK_1(PyObject_Repr)
PARK_3(PyObject_RichCompareBool)
PARK_3(PyObject_SetAttr)
PARK_3(PyObject_SetItem)
PARK_1(PyObject_Size)
PARK_1(PyObject_Str)
PARK_2(PySequence_Contains)
PARK_2(PySequence_GetItem)
PARK_1(PySequence_Size)
PARK_1(PySequence_Tuple)
PARK_2(PyUnicode_FSConverter)
#if PY_VERSION_HEX < 0x030D0000
PARK_3(_PyObject_LookupAttr)
#else
PARK_3(PyObject_GetOptionalAttr)
#endif

// Finalizers. Checking for signals may start the garbage collector. In 3.11 so may making a container or an
// exception, which the rarer functions that are not listed here can do too.
PARK_1(_Py_Dealloc)
PARK_0(PyDict_New)
PARK_0(PyErr_CheckSignals)
PARK_0(PyErr_Clear)
PARK_3(PyErr_FormatV)
PARK_3(PyErr_Restore)
PARK_2(PyErr_SetObject)
PARK_2(PyErr_SetString)
PARK_1(PyGILState_Release)
PARK_1(PyList_New)
PARK_1(PyLong_AsDouble)
PARK_1(PyLong_AsUnsignedLongLong)
PARK_1(PyObject_ClearWeakRefs)
PARK_1(PyTuple_New)
PARK_2(PyType_GenericAlloc)
PARK_2(PyUnicode_AsUTF8AndSize)
PARK_3(PyUnicode_DecodeUTF8)
PARK_2(PyWeakref_NewRef)

// Variable arguments cannot be passed on, so these two use other functions.
extern "C" PyObject* __wrap_PyErr_Format(PyObject* type, const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  PyErr_FormatV(type, format, arguments);
  va_end(arguments);
  return nullptr;
}

extern "C" int __wrap_PyErr_WarnFormat(PyObject* category, Py_ssize_t level, const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  PyObject* message = PyUnicode_FromFormatV(format, arguments);
  va_end(arguments);
  const char* text = message == nullptr ? nullptr : PyUnicode_AsUTF8(message);
  const int status = text == nullptr ? -1 : core::return_or_park(PyErr_WarnEx, category, text, level);
  Py_XDECREF(message);
  return status;
}
// NOLINTEND(readability-identifier-naming)

#undef PARK_4
#undef PARK_3
#undef PARK_2
#undef PARK_1
#undef PARK_0
#undef WRAP
#undef PARAMETER

}  // namespace phalanx::python

#endif
