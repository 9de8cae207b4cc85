// Arrays in the memory of objects that have the buffer protocol.
#include <fmt/format.h>

#include <bit>
#include <memory>
#include <string_view>

#include "bindings.hpp"
#include "exchange.hpp"
#include "host.hpp"
#include "io/type_codes.hpp"

namespace phalanx::python {
namespace {

// The last view may be dropped by any thread, and even after the interpreter is gone.
void release(Py_buffer* buffer) {
  if (Py_IsInitialized() != 0) {
    const nb::gil_scoped_acquire gil;
    PyBuffer_Release(buffer);
  }
  delete buffer;
}

/// From the notation of the `struct` module.
DType dtype_in(const Py_buffer& buffer) {
  const std::string_view format = buffer.format != nullptr ? buffer.format : "B";
  std::string_view code = format;
  const std::string_view native = std::endian::native == std::endian::little ? "@=^<" : "@=^>!";
  if (!code.empty() && native.find(code[0]) != std::string_view::npos) code.remove_prefix(1);
  const auto among = [&](std::string_view letters) {
    return code.size() == 1 && letters.find(code[0]) != std::string_view::npos;
  };
  const char kind = among("?")                     ? 'b'
                    : among("bhilqn")              ? 'i'
                    : among("BHILQN")              ? 'u'
                    : among("efd")                 ? 'f'
                    : code == "Zf" || code == "Zd" ? 'c'
                                                   : '\0';
  // float16 comes before bfloat16.
  const auto dtype =
      io::dtype_with(std::pair(kind, static_cast<std::size_t>(buffer.itemsize)),
                     [](DType each) { return std::pair(io::kind_letter(each), itemsize(each)); });
  if (dtype) return *dtype;
  throw BufferError(fmt::format(
      "asarray: copy=False cannot be met, since the format '{}' is no dtype in this machine's byte order",
      format));
}

Array wrap_buffer(nb::handle value, std::optional<DType> known) {
  const std::shared_ptr<Py_buffer> buffer(new Py_buffer{}, release);
  if (PyObject_GetBuffer(value.ptr(), buffer.get(), PyBUF_RECORDS_RO) != 0) throw nb::python_error();
  const DType dtype = known ? *known : dtype_in(*buffer);
  const Shape shape(buffer->shape, buffer->shape + buffer->ndim);
  WrapOptions options{.read_only = buffer->readonly != 0,
                      .deleter = [held = buffer]() mutable { held.reset(); }};
  if (buffer->strides != nullptr) {
    Shape& strides = options.strides.emplace();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] > 1 && buffer->strides[axis] % buffer->itemsize != 0)
        throw BufferError("asarray: copy=False cannot be met, since the strides are not whole elements");
      strides.push_back(buffer->strides[axis] / buffer->itemsize);
    }
  }
  return phalanx::wrap(buffer->buf, dtype, shape, Device("cpu"), std::move(options));
}

}  // namespace

Array from_buffer(nb::handle value) {
  // The package ml_dtypes adds this dtype to NumPy, and the protocol has no format for it.
  if (is_numpy(value, "ndarray") && value.attr("dtype").attr("name").equal(nb::str("bfloat16")))
    return wrap_buffer(value.attr("view")("uint16"), DType::BFloat16);
  return wrap_buffer(value, std::nullopt);
}

}  // namespace phalanx::python
