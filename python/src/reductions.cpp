#include <cstdint>
#include <optional>

#include "bindings.hpp"

namespace phalanx::python {
namespace {

// Every reduction is `name(x, /, *, axis=None, ..., keepdims=False)`.
template <class Function, class... Options>
void def_reduction(nb::module_& module, const char* name, Function function, const Options&... options) {
  module.def(name, function, nb::arg(), nb::kw_only(), "axis"_a = nb::none(), options...,
             "keepdims"_a = false);
}

void def_plain(nb::module_& module, const char* name, Array (*reduce)(const Array&, const Axes&, bool)) {
  def_reduction(module, name, [name, reduce](const Array& x, nb::handle axis, bool keepdims) {
    return reduce(x, to_axes(axis, name), keepdims);
  });
}

void def_accumulating(nb::module_& module, const char* name,
                      Array (*reduce)(const Array&, const Axes&, bool, std::optional<DType>)) {
  def_reduction(
      module, name,
      [name, reduce](const Array& x, nb::handle axis, nb::handle dtype, bool keepdims) {
        return reduce(x, to_axes(axis, name), keepdims, to_optional_dtype(dtype, name));
      },
      "dtype"_a = nb::none());
}

void def_spread(nb::module_& module, const char* name,
                Array (*reduce)(const Array&, const Axes&, bool, double)) {
  def_reduction(
      module, name,
      [name, reduce](const Array& x, nb::handle axis, double correction, bool keepdims) {
        return reduce(x, to_axes(axis, name), keepdims, correction);
      },
      "correction"_a = 0.0);
}

Array diff_of(const Array& x, int axis, std::int64_t n, nb::handle prepend, nb::handle append) {
  const auto border = [&](nb::handle value) {
    return value.is_none() ? std::nullopt : std::optional(to_operand(value, &x, "diff"));
  };
  return without_gil(
      [&, first = border(prepend), last = border(append)] { return diff(x, axis, n, first, last); });
}

}  // namespace

void bind_reductions(nb::module_& module) {
  def_accumulating(module, "sum", sum);
  def_accumulating(module, "prod", prod);
  def_spread(module, "var", var);
  def_spread(module, "std", phalanx::std);
  def_plain(module, "mean", mean);
  def_plain(module, "max", max);
  def_plain(module, "min", min);
  def_plain(module, "argmax", argmax);
  def_plain(module, "argmin", argmin);
  def_plain(module, "any", any);
  def_plain(module, "all", all);
  def_plain(module, "count_nonzero", count_nonzero);
  module.def("diff", diff_of, nb::arg(), nb::kw_only(), "axis"_a = -1, "n"_a = 1, "prepend"_a = nb::none(),
             "append"_a = nb::none());
}

}  // namespace phalanx::python
