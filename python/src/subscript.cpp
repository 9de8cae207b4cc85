#include "subscript.hpp"

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "bindings.hpp"
#include "core/dtypes.hpp"
#include "exec/recording.hpp"
#include "host.hpp"

namespace phalanx::python {
namespace {

// Bounds beyond 64 bits are clamped, as Python's own slices do.
std::optional<std::int64_t> slice_part(nb::handle part) {
  if (part.is_none()) return std::nullopt;
  if (PyIndex_Check(part.ptr()) == 0) {
    throw TypeError("index: the parts of a slice must be integers or None, got " + type_of(part));
  }
  const Py_ssize_t value = PyNumber_AsSsize_t(part.ptr(), nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return std::max(value, -PY_SSIZE_T_MAX);
}

Index basic_entry(nb::handle entry) {
  if (entry.is_none()) return newaxis;
  if (entry.ptr() == Py_Ellipsis) return ellipsis;
  if (PySlice_Check(entry.ptr())) {
    const auto* slice = reinterpret_cast<PySliceObject*>(entry.ptr());
    return Slice{slice_part(slice->start), slice_part(slice->stop), slice_part(slice->step).value_or(1)};
  }
  if (PyIndex_Check(entry.ptr()) == 0) {
    throw IndexError("index: expected an integer, a slice, None, ..., a mask or an integer array, got " +
                     type_of(entry));
  }
  return slice_part(entry).value_or(0);
}

/// Whether its type alone shows that it is no array.
bool is_plain(nb::handle entry) {
  return PySlice_Check(entry.ptr()) || PyLong_CheckExact(entry.ptr()) || entry.is_none() ||
         entry.ptr() == Py_Ellipsis;
}

std::span<PyObject* const> entries_of(PyObject* const& key) {
  if (!PyTuple_Check(key)) return {&key, 1};
  return {PySequence_Fast_ITEMS(key), static_cast<std::size_t>(PyTuple_GET_SIZE(key))};
}

std::optional<Array> index_array(nb::handle entry, const Array& x) {
  if (is_plain(entry)) return std::nullopt;
  if (const Array* array = as_array(entry)) return *array;
  if (PyBool_Check(entry.ptr()) || (PyIndex_Check(entry.ptr()) == 0 && is_numpy(entry, "bool")))
    return full({}, PyObject_IsTrue(entry.ptr()) == 1, DType::Bool, x.device());
  if (PySequence_Check(entry.ptr()) == 0 || !is_host_array(entry)) return std::nullopt;
  const nb::object host = numpy().attr("asarray")(entry);
  const nb::object dtype = host.attr("dtype");
  if (!dtype.attr("kind").equal(nb::str("f"))) return from_host(host, std::nullopt, x.device(), "index");
  // An empty list has the dtype float64 in NumPy.
  if (host.attr("size").equal(nb::int_(0))) return from_host(host, DType::Int64, x.device(), "index");
  throw IndexError(std::string("index: an index array must hold integers or bools, got ") +
                   nb::str(dtype).c_str());
}

/// To write, an integer array without axes is read as a plain integer: it may be on any device, and the
/// values need no copy. A capture cannot read it.
std::vector<Selector> parse(const Array& x, PyObject* key, bool to_write) {
  const bool may_read = to_write && exec::Recording::current() == nullptr;
  std::vector<Selector> subscript;
  for (const nb::handle entry : entries_of(key)) {
    const std::optional<Array> array = index_array(entry, x);
    const bool is_basic = !array || (may_read && array->ndim() == 0 && core::is_integer(array->dtype()));
    subscript.push_back(is_basic ? Selector(basic_entry(entry)) : Selector(*array));
  }
  return subscript;
}

}  // namespace

Array read_subscript(const Array& x, nb::handle key) {
  PyObject* const whole = key.ptr();
  const std::span<PyObject* const> entries = entries_of(whole);
  // A view takes less time than handing over the GIL.
  std::vector<Index> basic;
  basic.reserve(entries.size());
  if (std::ranges::all_of(entries, is_plain)) {
    for (PyObject* entry : entries) basic.push_back(basic_entry(entry));
    return x[basic];
  }
  const std::vector<Selector> subscript = parse(x, whole, false);
  for (const Selector& entry : subscript) {
    if (entry.index() == nullptr) return without_gil([&]() -> Array { return x[subscript]; });
    basic.push_back(*entry.index());
  }
  return x[basic];
}

void write_subscript(const Array& x, nb::handle key, nb::handle value) {
  const std::vector<Selector> subscript = parse(x, key.ptr(), true);
  const bool on_host =
      PySequence_Check(value.ptr()) != 0 && as_array(value) == nullptr && is_host_array(value);
  const Operand operand =
      on_host ? Operand(from_host(value, x.dtype(), x.device(), "assign")) : to_operand(value, &x, "assign");
  sharing_gil(x.size(), [&] { x.assign(subscript, operand); });
}

}  // namespace phalanx::python
