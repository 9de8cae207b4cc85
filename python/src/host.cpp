#include "host.hpp"

#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include <span>
#include <string>

#include "bindings.hpp"
#include "core/dtypes.hpp"

namespace phalanx::python {
namespace {

/// The bytes of a contiguous NumPy array, which cannot be resized while this lives.
class HostBytes {
 public:
  explicit HostBytes(nb::handle array) {
    if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_C_CONTIGUOUS) != 0) throw nb::python_error();
  }
  ~HostBytes() { PyBuffer_Release(&buffer_); }
  HostBytes(const HostBytes&) = delete;
  HostBytes& operator=(const HostBytes&) = delete;

  [[nodiscard]] std::span<std::byte> span() const {
    return {static_cast<std::byte*>(buffer_.buf), static_cast<std::size_t>(buffer_.len)};
  }

 private:
  Py_buffer buffer_{};
};

bool is_list(nb::handle value) { return nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value); }

// Numbers have a kind but no width. The first entry of a nested list speaks for the rest.
bool holds_plain_numbers(nb::handle value) {
  nb::object first = nb::borrow(value);
  for (int depth = 0; is_list(first) && depth <= kMaxRank; ++depth) {
    if (nb::len(first) == 0) return true;
    first = first[0];
  }
  return PyFloat_Check(first.ptr()) || PyLong_Check(first.ptr()) || is_numpy(first, "generic");
}

// `numpy.asarray`, with its complaints as our errors.
nb::object host_array(nb::handle value, std::optional<DType> dtype, const char* op) {
  try {
    if (!dtype) return numpy().attr("asarray")(value);
    return numpy().attr("asarray")(value, to_string(*dtype), "C");
  } catch (const nb::python_error& error) {
    if (nb::isinstance(error.value(), nb::module_::import_("phalanx").attr("Error"))) throw;
    const std::string message = fmt::format("{}: {}", op, nb::str(error.value()).c_str());
    if (error.matches(PyExc_OverflowError)) throw OverflowError(message);
    if (error.matches(PyExc_ValueError)) throw ValueError(message);
    if (error.matches(PyExc_TypeError)) throw TypeError(message);
    throw;
  }
}

// NumPy holds integers beyond 64 bits as objects.
bool holds_real_numbers(nb::handle host, char kind) {
  if (kind != 'O') return kind == 'b' || kind == 'i' || kind == 'u' || kind == 'f';
  for (const nb::handle entry : host.attr("flat")) {
    if (!PyLong_Check(entry.ptr()) && !PyFloat_Check(entry.ptr())) return false;
  }
  return true;
}

DType plain_dtype(char kind) {
  if (kind == 'b') return core::default_dtype(core::Kind::Bool);
  return core::default_dtype(kind == 'f' ? core::Kind::Floating : core::Kind::Integer);
}

}  // namespace

nb::module_ numpy() { return nb::module_::import_("numpy"); }

bool is_numpy(nb::handle value, const char* type) {
  const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
  return module.is_valid() && nb::isinstance(value, module.attr(type));
}

bool is_host_array(nb::handle value) { return is_list(value) || is_numpy(value, "ndarray"); }

Array from_host(nb::handle value, std::optional<DType> dtype, std::optional<Device> device, const char* op) {
  const nb::object found = host_array(value, std::nullopt, op);
  const char kind = nb::cast<std::string>(found.attr("dtype").attr("kind")).front();
  const auto name = nb::cast<std::string>(found.attr("dtype").attr("name"));
  if (!holds_real_numbers(found, kind)) {
    throw TypeError(fmt::format("{}: expected real numbers, got {} of dtype {}", op, type_of(value), name));
  }
  const bool plain = holds_plain_numbers(value);
  if (!dtype) dtype = plain ? plain_dtype(kind) : to_dtype(found.attr("dtype"), op);

  // NumPy leaves a float that an integer cannot hold undefined, so that cast is left to `astype`.
  const bool to_integer = core::is_integer(*dtype);
  const DType sent = kind == 'f' && to_integer ? dtype_named(name).value_or(DType::Float64) : *dtype;
  // NumPy checks the range of plain integers only when it converts them itself.
  const nb::object host = host_array(plain && to_integer ? value : nb::handle(found), sent, op);
  const Shape shape = to_shape(host.attr("shape"), op);
  const HostBytes bytes(host);
  return without_gil([&] { return astype(asarray(bytes.span(), sent, shape, device), *dtype, false); });
}

nb::object to_numpy(const Array& x) {
  nb::object host = numpy().attr("empty")(x.shape(), to_string(x.dtype()));
  const HostBytes bytes(host);
  without_gil([&] { x.copy_to(bytes.span()); });
  return host;
}

}  // namespace phalanx::python
