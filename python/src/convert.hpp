// Python values as the library's argument types. Each function needs the GIL, and throws one of the library's
// errors, starting with `op`, for a value that it cannot take.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>
#include <string>

#include <phalanx/array.hpp>
#include <phalanx/errors.hpp>

namespace phalanx::python {

namespace nb = nanobind;

/// The name of the value's type, for messages.
[[nodiscard]] std::string type_of(nb::handle value);

/// The array that `value` holds, or null if it is something else.
[[nodiscard]] const Array* as_array(nb::handle value);
[[nodiscard]] nb::object wrap(const Array& x);

/// A Python or NumPy number, or nothing. An integer beyond int64 and uint64 is an OverflowError unless it is
/// `for_float`.
[[nodiscard]] std::optional<Scalar> as_scalar(nb::handle value, bool for_float, const char* op);
[[nodiscard]] Scalar to_scalar(nb::handle value, std::optional<DType> target, const char* op);
/// The Python bool, int, float or complex.
[[nodiscard]] nb::object scalar_object(Scalar value);

/// An array or a number, or nothing. `peer` is the array that it will meet, if that is known.
[[nodiscard]] std::optional<Operand> as_operand(nb::handle value, const Array* peer, const char* op);
[[nodiscard]] Operand to_operand(nb::handle value, const Array* peer, const char* op);

/// `operator.index(value)`, for the argument `name`.
[[nodiscard]] nb::int_ to_integer(nb::handle value, const char* name, const char* op);

/// An integer or a sequence of them.
[[nodiscard]] Shape to_shape(nb::handle value, const char* op);
/// None, an integer or a sequence of them.
[[nodiscard]] Axes to_axes(nb::handle value, const char* op);

/// One of our dtypes, or whatever `numpy.dtype` takes.
[[nodiscard]] DType to_dtype(nb::handle value, const char* op);
[[nodiscard]] std::optional<DType> to_optional_dtype(nb::handle value, const char* op);
/// The one Python object of each dtype, and back.
[[nodiscard]] nb::handle dtype_object(DType dtype);
[[nodiscard]] std::optional<DType> as_dtype(nb::handle value);
/// The dtype that NumPy calls `name`, if we have it.
[[nodiscard]] std::optional<DType> dtype_named(const std::string& name);
/// The error for one that we do not have.
[[nodiscard]] TypeError unsupported_dtype(const std::string& name, const char* op);

/// A Device, an Accelerator or a string.
[[nodiscard]] Device to_device(nb::handle value, const char* op);
[[nodiscard]] std::optional<Device> to_optional_device(nb::handle value, const char* op);

}  // namespace phalanx::python

namespace nanobind::detail {

/// Returns a Shape as a tuple. Arguments go through `to_shape`, which can say what is wrong.
template <>
struct type_caster<phalanx::Shape> {
  NB_TYPE_CASTER(phalanx::Shape, const_name("tuple[int, ...]"))

  static handle from_cpp(const phalanx::Shape& shape, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    object result = steal(PyTuple_New(static_cast<Py_ssize_t>(shape.size())));
    for (std::size_t axis = 0; result.is_valid() && axis < shape.size(); ++axis) {
      PyObject* extent = PyLong_FromLongLong(shape[axis]);
      if (extent == nullptr) return {};
      PyTuple_SET_ITEM(result.ptr(), static_cast<Py_ssize_t>(axis), extent);
    }
    return result.release();
  }
};

/// Returns a DType as its one object. Arguments go through `to_dtype`.
template <>
struct type_caster<phalanx::DType> {
  NB_TYPE_CASTER(phalanx::DType, const_name("phalanx.DType"))

  static handle from_cpp(phalanx::DType dtype, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return phalanx::python::dtype_object(dtype).inc_ref();
  }
};

}  // namespace nanobind::detail
