#include "subscript.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <variant>
#include <vector>

#include "bindings.hpp"
#include "core/dtypes.hpp"
#include "host.hpp"

namespace phalanx::python {
namespace {

constexpr const char* kNoMasks = "index: boolean masks are not supported; where(mask, a, b) selects by value";

struct Subscript {
  std::vector<Index> entries;  ///< An index array stands here as a whole slice.
  std::optional<Array> positions;
  std::size_t positions_entry = 0;
};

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
  if (PyBool_Check(entry.ptr())) throw TypeError(kNoMasks);
  if (PyIndex_Check(entry.ptr()) == 0) {
    if (is_numpy(entry, "bool")) throw TypeError(kNoMasks);
    throw IndexError("index: expected an integer, a slice, None, ... or an integer array, got " +
                     type_of(entry));
  }
  return slice_part(entry).value_or(0);
}

IndexError not_integers(const std::string& dtype) {
  return IndexError("index: an index array must hold integers, got " + dtype);
}

std::optional<Array> index_array(nb::handle entry, const Array& x) {
  if (const Array* array = as_array(entry)) return *array;
  if (PySequence_Check(entry.ptr()) == 0 || !is_host_array(entry)) return std::nullopt;
  const nb::object host = numpy().attr("asarray")(entry);
  const nb::object dtype = host.attr("dtype");
  // An empty list has the dtype float64 in NumPy.
  const bool empty = host.attr("size").equal(nb::int_(0));
  if (!empty && dtype.attr("kind").equal(nb::str("f"))) throw not_integers(nb::str(dtype).c_str());
  return from_host(host, empty ? std::optional(DType::Int64) : std::nullopt, x.device(), "index");
}

/// To write, an array with no axes is read as a plain integer.
Subscript parse(const Array& x, nb::handle key, bool to_write) {
  Subscript subscript;
  const auto append = [&](nb::handle entry) {
    const std::optional<Array> positions = index_array(entry, x);
    if (!positions || (to_write && positions->ndim() == 0 && core::is_integer(positions->dtype()))) {
      subscript.entries.push_back(basic_entry(entry));
      return;
    }
    if (positions->dtype() == DType::Bool) throw TypeError(kNoMasks);
    if (core::is_floating(positions->dtype())) throw not_integers(to_string(positions->dtype()));
    if (subscript.positions) throw TypeError("index: more than one index array is not supported");
    subscript.positions.emplace(*positions);
    subscript.positions_entry = subscript.entries.size();
    subscript.entries.emplace_back(Slice{});
  };
  if (nb::isinstance<nb::tuple>(key)) {
    for (const nb::handle entry : nb::borrow<nb::tuple>(key)) append(entry);
  } else {
    append(key);
  }
  return subscript;
}

template <class Kind>
bool is(const Index& index) {
  return std::holds_alternative<Kind>(index.entry());
}

Array take_positions(const Array& view, const Array& positions, const std::vector<Index>& entries,
                     std::size_t at) {
  const auto here = entries.begin() + static_cast<std::ptrdiff_t>(at);
  const auto axes_in = [](auto first, auto last) {
    return static_cast<int>(last - first - std::count_if(first, last, is<std::int64_t>));
  };
  const int axis = std::any_of(entries.begin(), here, is<Ellipsis>)
                       ? view.ndim() - axes_in(here, entries.end())
                       : axes_in(entries.begin(), here);
  const Array taken = take(view, positions, axis);

  // As in NumPy, the array's axes go first when a slice parts it from a plain integer.
  const auto parted = [](auto first, auto last) {
    return std::any_of(std::find_if_not(first, last, is<std::int64_t>), last, is<std::int64_t>);
  };
  if (!parted(here + 1, entries.end()) && !parted(std::make_reverse_iterator(here), entries.rend()))
    return taken;
  std::vector<int> order(static_cast<std::size_t>(taken.ndim()));
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + positions.ndim());
  return permute_dims(taken, order);
}

}  // namespace

Array read_subscript(const Array& x, nb::handle key) {
  const Subscript subscript = parse(x, key, false);
  const Array view = x[subscript.entries];
  if (!subscript.positions) return view;
  return take_positions(view, *subscript.positions, subscript.entries, subscript.positions_entry);
}

void write_subscript(const Array& x, nb::handle key, nb::handle value) {
  const Subscript subscript = parse(x, key, true);
  if (subscript.positions) {
    throw TypeError("assign: writing through an index array is not supported; scatter_add adds at positions");
  }
  const Array target = x[subscript.entries];
  const bool on_host =
      PySequence_Check(value.ptr()) != 0 && as_array(value) == nullptr && is_host_array(value);
  const Operand operand =
      on_host ? Operand(from_host(value, x.dtype(), x.device(), "assign")) : to_operand(value, &x, "assign");
  without_gil([&] { target.assign(operand); });
}

}  // namespace phalanx::python
