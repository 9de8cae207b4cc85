#include "host.hpp"

#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "bindings.hpp"
#include "core/casting.hpp"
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
  return PyFloat_Check(first.ptr()) || PyLong_Check(first.ptr()) || PyComplex_Check(first.ptr()) ||
         PyRange_Check(first.ptr()) || is_numpy(first, "generic");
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
bool holds_numbers(nb::handle host, char kind) {
  if (kind != 'O') return kind == 'b' || kind == 'i' || kind == 'u' || kind == 'f' || kind == 'c';
  for (const nb::handle entry : host.attr("flat")) {
    if (!PyLong_Check(entry.ptr()) && !PyFloat_Check(entry.ptr()) && !PyComplex_Check(entry.ptr()))
      return false;
  }
  return true;
}

// NumPy's dtype does not tell: it also makes floats of a list of integers that no one type holds.
bool holds_a_float(nb::handle value) {
  if (!is_list(value))
    return !PyLong_Check(value.ptr()) && !PyRange_Check(value.ptr()) && !is_numpy(value, "integer");
  for (const nb::handle entry : value) {
    if (holds_a_float(entry)) return true;
  }
  return nb::len(value) == 0;
}

bool holds_a_complex(nb::handle value) {
  if (!is_list(value)) return PyComplex_Check(value.ptr());
  for (const nb::handle entry : value) {
    if (holds_a_complex(entry)) return true;
  }
  return false;
}

// NumPy doubles the precision of a list in which a float32 array meets a plain number or an integer array.
bool holds_a_float64_array(nb::handle value) {
  if (const Array* array = as_array(value)) return core::real_dtype(array->dtype()) == DType::Float64;
  if (is_numpy(value, "ndarray")) {
    const auto code = nb::cast<std::string>(value.attr("dtype").attr("char"));
    return code == "d" || code == "D";
  }
  if (!is_list(value)) return false;
  for (const nb::handle entry : value) {
    if (holds_a_float64_array(entry)) return true;
  }
  return false;
}

core::Kind kind_of_numbers(nb::handle value, char numpy_kind) {
  if (numpy_kind == 'b') return core::Kind::Bool;
  if (numpy_kind == 'c' || (numpy_kind == 'O' && holds_a_complex(value))) return core::Kind::Complex;
  const bool floating = (numpy_kind == 'f' || numpy_kind == 'O') && holds_a_float(value);
  return floating ? core::Kind::Floating : core::Kind::Integer;
}

// Asking a NumPy dtype for its name takes longer than a small upload does.
std::optional<DType> same_dtype(char numpy_kind, std::size_t size) {
  if (numpy_kind == 'b') return DType::Bool;
  if (numpy_kind == 'c') return dtype_named(fmt::format("complex{}", 8 * size));
  if (numpy_kind != 'i' && numpy_kind != 'u' && numpy_kind != 'f') return std::nullopt;
  return dtype_named(fmt::format("{}{}",
                                 numpy_kind == 'i'   ? "int"
                                 : numpy_kind == 'u' ? "uint"
                                                     : "float",
                                 8 * size));
}

// Plain integers must fit, where those of an array wrap.
void check_range(std::span<const std::byte> bytes, DType own, DType dtype, const char* op) {
  const std::size_t size = itemsize(own);
  for (; !bytes.empty(); bytes = bytes.subspan(size)) {
    core::Bits bits = 0;
    std::memcpy(&bits, bytes.data(), size);
    const Scalar number = core::decode(bits, own);
    if (!core::fits(number, dtype))
      throw OverflowError(
          fmt::format("{}: {} is out of range for {}", op, core::number_text(number), to_string(dtype)));
  }
}

/// `host` is contiguous and holds elements of `own`. The device sees only `dtype`, since it may lack the
/// other.
Array upload(nb::handle host, DType own, DType dtype, std::optional<Device> device, const char* op) {
  const Shape shape = to_shape(host.attr("shape"), op);
  const HostBytes bytes(host);
  return without_gil([&] {
    if (own == dtype) return asarray(bytes.span(), dtype, shape, device);
    std::vector<std::byte> converted(bytes.span().size() / itemsize(own) * itemsize(dtype));
    core::cast_elements(converted, dtype, bytes.span().data(), own);
    return asarray(converted, dtype, shape, device);
  });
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
  const nb::object found_dtype = found.attr("dtype");
  const char numpy_kind = nb::cast<std::string>(found_dtype.attr("kind")).front();
  // The package ml_dtypes adds this dtype to NumPy.
  if (numpy_kind == 'V' && found_dtype.attr("name").equal(nb::str("bfloat16"))) {
    const nb::object bits = host_array(found.attr("view")("uint16"), DType::UInt16, op);
    return upload(bits, DType::BFloat16, dtype.value_or(DType::BFloat16), device, op);
  }
  if (!holds_numbers(found, numpy_kind)) {
    throw TypeError(fmt::format("{}: expected numbers, got {} of dtype {}", op, type_of(value),
                                nb::str(found_dtype).c_str()));
  }
  const bool plain = holds_plain_numbers(value);
  const core::Kind kind = kind_of_numbers(value, numpy_kind);
  const std::optional<DType> own = same_dtype(numpy_kind, nb::cast<std::size_t>(found.attr("itemsize")));
  if (!dtype && !plain && own && core::real_dtype(*own) == DType::Float64 && is_list(value) &&
      !holds_a_float64_array(value)) {
    dtype = core::default_dtype(core::kind_of(*own));
  }
  if (!dtype) dtype = plain ? core::default_dtype(kind) : own;
  if (!dtype) throw unsupported_dtype(nb::str(found_dtype).c_str(), op);

  const bool exact = kind < core::Kind::Floating && !core::is_inexact(*dtype);
  // Only the integers themselves are exact where NumPy made floats or objects of them.
  if (exact && (!own || core::is_floating(*own)))
    return upload(host_array(value, dtype, op), *dtype, *dtype, device, op);
  const DType sent = own.value_or(kind == core::Kind::Complex ? DType::Complex128 : DType::Float64);
  const nb::object host = host_array(found, sent, op);
  if (plain && exact && sent != *dtype) check_range(HostBytes(host).span(), sent, *dtype, op);
  return upload(host, sent, *dtype, device, op);
}

nb::object to_numpy(const Array& x) {
  const DType dtype = x.dtype() == DType::BFloat16 ? DType::Float32 : x.dtype();
  nb::object host = numpy().attr("empty")(x.shape(), to_string(dtype));
  const HostBytes bytes(host);
  without_gil([&] {
    if (dtype == x.dtype()) return x.copy_to(bytes.span());
    core::cast_elements(bytes.span(), dtype, x.to_vector<BFloat16>().data(), x.dtype());
  });
  return host;
}

}  // namespace phalanx::python
