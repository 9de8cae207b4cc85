#include <nanobind/stl/optional.h>

#include <optional>

#include "bindings.hpp"
#include "choices.hpp"
#include "sequences.hpp"

namespace phalanx::python {
namespace {

void def_cumulative(nb::module_& module, const char* name,
                    Array (*function)(const Array&, std::optional<int>, std::optional<DType>, bool)) {
  module.def(
      name,
      [name, function](const Array& x, std::optional<int> axis, nb::handle dtype, bool include_initial) {
        const std::optional<DType> wanted = to_optional_dtype(dtype, name);
        return without_gil([&] { return function(x, axis, wanted, include_initial); });
      },
      nb::arg(), nb::kw_only(), "axis"_a = nb::none(), "dtype"_a = nb::none(), "include_initial"_a = false);
}

void def_sort(nb::module_& module, const char* name, Array (*function)(const Array&, int, bool, bool)) {
  module.def(name, function, nb::arg(), nb::kw_only(), "axis"_a = -1, "descending"_a = false,
             "stable"_a = true, nb::call_guard<ReleaseGil>(),
             "It is always stable, and NaN comes last in either direction.");
}

template <class Result, class... Members>
void def_unique(nb::module_& module, const char* name, Result (*function)(const Array&), const char* type,
                const char* fields, Members... members) {
  module.def(name, [=, make = ResultClass(module, type, fields)](const Array& x) {
    const Result result = without_gil([&] { return function(x); });
    return make(result.*members...);
  });
}

Array searchsorted_of(const Array& x1, nb::handle x2, nb::handle side, const std::optional<Array>& sorter) {
  const auto chosen =
      to_choice<Side>(side, "side", "searchsorted", {{"left", Side::Left}, {"right", Side::Right}});
  const Operand sought = to_operand(x2, &x1, "searchsorted");
  return without_gil([&] { return searchsorted(x1, sought, chosen, sorter); });
}

Array isin_of(nb::handle x1, nb::handle x2, bool invert) {
  const Operand elements = to_operand(x1, as_array(x2), "isin");
  const Operand members = to_operand(x2, as_array(x1), "isin");
  return without_gil([&] { return isin(elements, members, invert); });
}

nb::tuple nonzero_of(const Array& x) {
  return to_tuple(without_gil([&] { return nonzero(x); }));
}

}  // namespace

void bind_ordering(nb::module_& module) {
  def_cumulative(module, "cumulative_sum", cumulative_sum);
  def_cumulative(module, "cumulative_prod", cumulative_prod);
  def_sort(module, "sort", sort);
  def_sort(module, "argsort", argsort);
  module.def("searchsorted", searchsorted_of, nb::arg(), nb::arg(), nb::kw_only(), "side"_a = "left",
             "sorter"_a = nb::none());
  module.def("isin", isin_of, nb::arg(), nb::arg(), nb::kw_only(), "invert"_a = false);
  module.def("nonzero", nonzero_of, nb::arg(), "It waits for the device, to learn how many there are.");

  module.def("unique_values", unique_values, nb::arg(), nb::call_guard<ReleaseGil>(),
             "The distinct elements, sorted. Each NaN is distinct, and the two zeros are not.");
  def_unique(module, "unique_all", unique_all, "UniqueAllResult", "values indices inverse_indices counts",
             &UniqueAllResult::values, &UniqueAllResult::indices, &UniqueAllResult::inverse_indices,
             &UniqueAllResult::counts);
  def_unique(module, "unique_counts", unique_counts, "UniqueCountsResult", "values counts",
             &UniqueCountsResult::values, &UniqueCountsResult::counts);
  def_unique(module, "unique_inverse", unique_inverse, "UniqueInverseResult", "values inverse_indices",
             &UniqueInverseResult::values, &UniqueInverseResult::inverse_indices);
}

}  // namespace phalanx::python
