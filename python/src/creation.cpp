#include <nanobind/stl/optional.h>

#include <cstdint>

#include "bindings.hpp"
#include "choices.hpp"
#include "core/access.hpp"
#include "diagonal.hpp"
#include "exchange.hpp"
#include "host.hpp"
#include "sequences.hpp"

namespace phalanx::python {
namespace {

/// Calls `convert` on the array in `object`. Where that gives the same array, so does this, as one Python
/// object.
template <class Convert>
nb::object convert_source(nb::handle object, bool may_move, Convert convert) {
  const Array& x = nb::cast<const Array&>(object);
  const Array result = may_move ? without_gil([&] { return convert(x); }) : convert(x);
  return &detail::Access::view(result) == &detail::Access::view(x) ? nb::borrow(object) : wrap(result);
}

nb::object as_array_of(nb::handle value, nb::handle dtype_argument, nb::handle device_argument,
                       std::optional<bool> copy) {
  const std::optional<DType> dtype = to_optional_dtype(dtype_argument, "asarray");
  const std::optional<Device> device = to_optional_device(device_argument, "asarray");
  if (as_array(value) != nullptr)
    return convert_source(value, device.has_value(),
                          [&](const Array& x) { return asarray(x, dtype, device, copy); });
  if (const std::optional<Array> foreign = from_foreign(value, dtype, device, copy)) return wrap(*foreign);
  return wrap(from_host(value, dtype, device, "asarray"));
}

// Every function here ends in `*, dtype=None, device=None`.
template <class Function, class... Leading>
void def_creation(nb::module_& module, const char* name, Function function, const Leading&... leading) {
  module.def(name, function, leading..., nb::kw_only(), "dtype"_a = nb::none(), "device"_a = nb::none());
}

void def_filled(nb::module_& module, const char* name,
                Array (*make)(const Shape&, DType, std::optional<Device>)) {
  def_creation(
      module, name,
      [name, make](nb::handle shape, nb::handle dtype, nb::handle device) {
        return make(to_shape(shape, name), to_optional_dtype(dtype, name).value_or(DType::Float32),
                    to_optional_device(device, name));
      },
      "shape"_a);
}

void def_like(nb::module_& module, const char* name,
              Array (*make)(const Array&, std::optional<DType>, std::optional<Device>)) {
  def_creation(
      module, name,
      [name, make](const Array& x, nb::handle dtype, nb::handle device) {
        return make(x, to_optional_dtype(dtype, name), to_optional_device(device, name));
      },
      nb::arg());
}

// The standard asks only for numbers, but SciPy fills with arrays, as NumPy lets it.
Array spread(const Array& value, const Shape& shape, std::optional<DType> dtype,
             std::optional<Device> device) {
  return without_gil([&] { return copy(broadcast_to(asarray(value, dtype, device), shape)); });
}

Array full_of(nb::handle shape, nb::handle value, nb::handle dtype, nb::handle device) {
  const std::optional<DType> type = to_optional_dtype(dtype, "full");
  if (const Array* array = as_array(value))
    return spread(*array, to_shape(shape, "full"), type, to_optional_device(device, "full"));
  return full(to_shape(shape, "full"), to_scalar(value, type, "full"), type,
              to_optional_device(device, "full"));
}

Array full_like_of(const Array& x, nb::handle value, nb::handle dtype, nb::handle device) {
  const DType type = to_optional_dtype(dtype, "full_like").value_or(x.dtype());
  const Device on = to_optional_device(device, "full_like").value_or(x.device());
  if (const Array* array = as_array(value)) return spread(*array, x.shape(), type, on);
  return full_like(x, to_scalar(value, type, "full_like"), type, on);
}

/// A number, or an array of one element, which it waits for.
Scalar to_bound(nb::handle value, std::optional<DType> dtype, const char* op) {
  const Array* x = as_array(value);
  return x != nullptr && x->size() == 1 ? without_gil([&] { return x->item(); })
                                        : to_scalar(value, dtype, op);
}

Array arange_of(nb::handle start, nb::handle stop, nb::handle step, nb::handle dtype, nb::handle device) {
  const std::optional<DType> type = to_optional_dtype(dtype, "arange");
  const auto number = [&](nb::handle value) { return to_bound(value, type, "arange"); };
  return arange(number(start), stop.is_none() ? std::nullopt : std::optional(number(stop)), number(step),
                type, to_optional_device(device, "arange"));
}

/// Also takes whatever has a `__float__`.
Scalar to_end(nb::handle value) {
  const bool is_number = as_array(value) != nullptr || as_scalar(value, true, "linspace");
  if (double number = 0; !is_number && nb::try_cast(value, number)) return number;
  return to_bound(value, DType::Float64, "linspace");
}

Array linspace_of(nb::handle start, nb::handle stop, std::int64_t num, nb::handle dtype_argument,
                  nb::handle device_argument, bool endpoint) {
  const Scalar first = to_end(start);
  const Scalar last = to_end(stop);
  const std::optional<DType> dtype = to_optional_dtype(dtype_argument, "linspace");
  const std::optional<Device> device = to_optional_device(device_argument, "linspace");
  if (first.is_complex() || last.is_complex())
    return linspace(first.as<std::complex<double>>(), last.as<std::complex<double>>(), num, endpoint, dtype,
                    device);
  return linspace(first.as<double>(), last.as<double>(), num, endpoint, dtype.value_or(DType::Float32),
                  device);
}

Array eye_of(std::int64_t rows, std::optional<std::int64_t> columns, Diagonal k, nb::handle dtype,
             nb::handle device) {
  return eye(rows, columns, k.number, to_optional_dtype(dtype, "eye").value_or(DType::Float32),
             to_optional_device(device, "eye"));
}

nb::object astype_of(nb::handle_t<Array> array, nb::handle dtype_argument, bool copy,
                     nb::handle device_argument) {
  const DType dtype = to_dtype(dtype_argument, "astype");
  const std::optional<Device> device = to_optional_device(device_argument, "astype");
  return convert_source(array, device.has_value(),
                        [&](const Array& x) { return astype(x, dtype, copy, device); });
}

nb::tuple meshgrid_of(const nb::args& arrays, nb::handle indexing) {
  const auto order =
      to_choice<Indexing>(indexing, "indexing", "meshgrid", {{"xy", Indexing::Xy}, {"ij", Indexing::Ij}});
  return to_tuple(meshgrid(to_arrays(arrays, "meshgrid"), order));
}

}  // namespace

void bind_creation(nb::module_& module) {
  module.def("asarray", as_array_of, nb::arg().none(), nb::kw_only(), "dtype"_a = nb::none(),
             "device"_a = nb::none(), "copy"_a = nb::none(),
             "Copies a NumPy array, keeping its dtype, or numbers and lists of them as bool, int64, float32 "
             "or complex64. "
             "A Phalanx array is copied only if that is needed or asked for.");
  def_filled(module, "zeros", zeros);
  def_filled(module, "ones", ones);
  def_filled(module, "empty", empty);
  def_like(module, "zeros_like", zeros_like);
  def_like(module, "ones_like", ones_like);
  def_like(module, "empty_like", empty_like);
  def_creation(module, "full", full_of, "shape"_a, "fill_value"_a);
  def_creation(module, "full_like", full_like_of, nb::arg(), "fill_value"_a);
  def_creation(module, "arange", arange_of, nb::arg(), "stop"_a = nb::none(), "step"_a = 1);
  module.def("linspace", linspace_of, nb::arg(), nb::arg(), "num"_a, nb::kw_only(), "dtype"_a = nb::none(),
             "device"_a = nb::none(), "endpoint"_a = true);
  module.def("eye", eye_of, nb::arg(), nb::arg() = nb::none(), nb::kw_only(), "k"_a = 0,
             "dtype"_a = nb::none(), "device"_a = nb::none());
  module.def(
      "tril", [](const Array& x, Diagonal k) { return tril(x, k.number); }, nb::arg(), nb::kw_only(),
      "k"_a = 0);
  module.def(
      "triu", [](const Array& x, Diagonal k) { return triu(x, k.number); }, nb::arg(), nb::kw_only(),
      "k"_a = 0);
  module.def("meshgrid", meshgrid_of, "arrays"_a, "indexing"_a = "xy");
  module.def("copy", copy, "A new, contiguous array with the same values.");
  module.def(
      "astype", astype_of, nb::arg(), nb::arg(), nb::kw_only(), "copy"_a = true, "device"_a = nb::none(),
      "Casts. A float that an integer dtype cannot hold saturates, and NaN gives 0; an integer wraps.");

  module.attr("e") = constants::e;
  module.attr("pi") = constants::pi;
  module.attr("inf") = constants::inf;
  module.attr("nan") = constants::nan;
  module.attr("newaxis") = nb::none();
}

}  // namespace phalanx::python
