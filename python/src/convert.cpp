#include "convert.hpp"

#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include <limits>
#include <vector>

#include <phalanx/errors.hpp>

#include "core/dtypes.hpp"
#include "gil.hpp"
#include "host.hpp"
#include "instances.hpp"
#include "text.hpp"

namespace phalanx::python {
namespace {

nb::handle array_type() {
  static const nb::handle type = nb::type<Array>();
  return type;
}

Scalar integer_scalar(nb::handle value, bool for_float, const char* op) {
  int overflow = 0;
  const std::int64_t integer = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow == 0) return integer;
  if (for_float) {
    const double rounded = PyLong_AsDouble(value.ptr());
    if (PyErr_Occurred() == nullptr) return rounded;
  } else {
    const std::uint64_t large = PyLong_AsUnsignedLongLong(value.ptr());
    if (PyErr_Occurred() == nullptr) return large;
  }
  PyErr_Clear();
  throw OverflowError(fmt::format("{}: an integer of {} bits does not fit {}", op,
                                  nb::cast<std::int64_t>(value.attr("bit_length")()),
                                  for_float ? "a float" : "int64 or uint64"));
}

// `what` completes "must be an integer or a sequence of integers".
Shape to_integers(nb::handle value, const char* what, const char* op) {
  const auto refuse = [&](nb::handle culprit) {
    return TypeError(fmt::format("{}: {} must be an integer or a sequence of integers, got {}", op, what,
                                 type_of(culprit)));
  };
  Shape integers;
  const auto append = [&](nb::handle entry) {
    const nb::object integer = nb::steal(PyBool_Check(entry.ptr()) ? nullptr : PyNumber_Index(entry.ptr()));
    if (!integer.is_valid()) {
      if (PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(PyExc_TypeError) == 0)
        throw nb::python_error();
      PyErr_Clear();
      throw refuse(entry);
    }
    int overflow = 0;
    integers.push_back(PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow));
    if (overflow != 0)
      throw ValueError(fmt::format("{}: {} has an entry that does not fit 64 bits", op, what));
  };
  if (nb::isinstance<nb::str>(value) || nb::isinstance<nb::bytes>(value)) throw refuse(value);
  if (PySequence_Check(value.ptr()) == 0 ||
      (is_numpy(value, "ndarray") && nb::cast<int>(value.attr("ndim")) == 0)) {
    append(value);
  } else {
    for (const nb::handle entry : value) append(entry);
  }
  return integers;
}

}  // namespace

std::string type_of(nb::handle value) { return nb::inst_name(value).c_str(); }

const Array* as_array(nb::handle value) {
  return value.type().is(array_type()) && nb::inst_ready(value) ? nb::inst_ptr<Array>(value) : nullptr;
}

nb::object wrap(const Array& x) {
  return nb::steal(new_instance([&] { return x; }));
}

std::optional<Scalar> as_scalar(nb::handle value, bool for_float, const char* op) {
  if (PyFloat_Check(value.ptr())) return PyFloat_AS_DOUBLE(value.ptr());
  if (PyBool_Check(value.ptr())) return value.ptr() == Py_True;
  if (PyLong_Check(value.ptr())) return integer_scalar(value, for_float, op);
  if (PyComplex_Check(value.ptr()) || is_numpy(value, "complexfloating")) {
    const Py_complex parts = PyComplex_AsCComplex(value.ptr());
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    return std::complex(parts.real, parts.imag);
  }
  if (is_numpy(value, "floating")) return nb::cast<double>(nb::float_(value));
  if (is_numpy(value, "integer")) return integer_scalar(nb::int_(value), for_float, op);
  if (is_numpy(value, "bool")) return PyObject_IsTrue(value.ptr()) == 1;
  return std::nullopt;
}

Scalar to_scalar(nb::handle value, std::optional<DType> target, const char* op) {
  if (const auto scalar = as_scalar(value, target && core::is_inexact(*target), op)) return *scalar;
  throw TypeError(
      fmt::format("{}: expected a bool, an int, a float or a complex, got {}", op, type_of(value)));
}

nb::object scalar_object(Scalar value) {
  if (value.is_bool()) return nb::bool_(value.as<bool>());
  if (value.is_floating()) return nb::float_(value.as<double>());
  if (value.is_integer())
    return value.as<double>() < 0 ? nb::int_(value.as<std::int64_t>()) : nb::int_(value.as<std::uint64_t>());
  const auto number = value.as<std::complex<double>>();
  PyObject* result = PyComplex_FromDoubles(number.real(), number.imag());
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

std::optional<Operand> as_operand(nb::handle value, const Array* peer, const char* op) {
  if (const Array* array = as_array(value)) return std::optional<Operand>(std::in_place, *array);
  return as_scalar(value, peer != nullptr && core::is_inexact(peer->dtype()), op);
}

Operand to_operand(nb::handle value, const Array* peer, const char* op) {
  if (auto operand = as_operand(value, peer, op)) return *std::move(operand);
  throw TypeError(fmt::format("{}: expected an array or a number, got {}{}", op, type_of(value),
                              is_host_array(value) ? "; phalanx.asarray copies it to a device" : ""));
}

nb::int_ to_integer(nb::handle value, const char* name, const char* op) {
  if (PyObject* integer = PyNumber_Index(value.ptr())) return nb::steal<nb::int_>(integer);
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
  PyErr_Clear();
  throw TypeError(fmt::format("{}: {} must be an integer, not {}", op, name, type_of(value)));
}

Shape to_shape(nb::handle value, const char* op) { return to_integers(value, "the shape", op); }

Axes to_axes(nb::handle value, const char* op) {
  if (value.is_none()) return {};
  std::vector<int> axes;
  for (const std::int64_t axis : to_integers(value, "the axis", op)) {
    if (axis < std::numeric_limits<int>::min() || axis > std::numeric_limits<int>::max()) {
      throw AxisError(fmt::format("{}: axis {} is out of range", op, axis));
    }
    axes.push_back(static_cast<int>(axis));
  }
  return axes;
}

Device to_device(nb::handle value, const char* op) {
  if (nb::isinstance<Device>(value)) return nb::cast<Device>(value);
  if (Accelerator accelerator{};
      !nb::isinstance<nb::str>(value) && !nb::try_cast(value, accelerator, false)) {
    throw TypeError(
        fmt::format("{}: expected a Device or a string such as \"cuda:0\", got {}", op, type_of(value)));
  }
  const std::string name = printable(value);
  return without_gil([&] { return Device(name); });
}

std::optional<Device> to_optional_device(nb::handle value, const char* op) {
  return value.is_none() ? std::nullopt : std::optional(to_device(value, op));
}

}  // namespace phalanx::python
