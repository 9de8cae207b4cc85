// Running sums and products.
#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/manipulation.hpp>
#include <phalanx/ordering.hpp>

#include "core/shapes.hpp"
#include "ops/operands.hpp"
#include "ops/ordering/primitives.hpp"

namespace phalanx {
namespace {

using core::Reduction;

Array cumulative(std::string_view op, Reduction reduction, const Array& x, std::optional<int> axis,
                 std::optional<DType> dtype, bool include_initial) {
  if (x.ndim() == 0) return cumulative(op, reduction, x[newaxis], axis, dtype, include_initial);
  if (!axis && x.ndim() > 1)
    throw ValueError(fmt::format("{}: name the axis of an array of shape {}", op, to_string(x.shape())));
  const std::size_t along = core::normalize_axis(op, axis.value_or(0), x.shape().size());
  const DType result = dtype.value_or(ops::total_dtype(x.dtype()));
  Array totals = result == DType::Bool
                     ? astype(ops::scan(op, reduction, astype(x, result, false), along, DType::Int64), result)
                     : ops::scan(op, reduction, x, along, result);
  if (!include_initial) return totals;
  Shape shape = x.shape();
  shape[along] = 1;
  return concat({full(shape, reduction == Reduction::Sum ? 0 : 1, result, x.device()), totals},
                static_cast<int>(along));
}

}  // namespace

Array cumulative_sum(const Array& x, std::optional<int> axis, std::optional<DType> dtype,
                     bool include_initial) {
  return cumulative("cumulative_sum", Reduction::Sum, x, axis, dtype, include_initial);
}

Array cumulative_prod(const Array& x, std::optional<int> axis, std::optional<DType> dtype,
                      bool include_initial) {
  return cumulative("cumulative_prod", Reduction::Prod, x, axis, dtype, include_initial);
}

}  // namespace phalanx
