// Sorting, and searching what is sorted.
#include <numeric>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/indexing.hpp>
#include <phalanx/manipulation.hpp>
#include <phalanx/ordering.hpp>

#include "core/shapes.hpp"
#include "ops/operands.hpp"
#include "ops/ordering/primitives.hpp"

namespace phalanx {
namespace {

Array sort_along(std::string_view op, const Array& x, int axis, bool descending, bool positions) {
  const std::size_t along = core::normalize_axis(op, axis, x.shape().size());
  std::vector<int> swapped(x.shape().size());
  std::iota(swapped.begin(), swapped.end(), 0);
  std::swap(swapped[along], swapped.back());
  const ops::Sorted sorted = ops::sort_rows(op, permute_dims(x, swapped), descending, positions);
  const Array& result = positions ? *sorted.positions : sorted.values;
  return along + 1 == swapped.size() ? result : copy(permute_dims(result, swapped));
}

}  // namespace

Array sort(const Array& x, int axis, bool descending, bool /*stable*/) {
  return sort_along("sort", x, axis, descending, false);
}

Array argsort(const Array& x, int axis, bool descending, bool /*stable*/) {
  return sort_along("argsort", x, axis, descending, true);
}

Array searchsorted(const Array& x1, const Operand& x2, Side side, const std::optional<Array>& sorter) {
  constexpr std::string_view kOp = "searchsorted";
  if (x1.ndim() != 1)
    throw ValueError(
        fmt::format("{}: the sorted array must be a vector, not of shape {}", kOp, to_string(x1.shape())));
  if (x2.array() != nullptr) ops::check_same_device(kOp, x1, *x2.array());
  const DType dtype = ops::common_dtype(kOp, x1, x2);
  if (core::is_complex(dtype))
    throw TypeError(fmt::format("{} is not defined for {}; search real or imag", kOp, to_string(dtype)));
  if (sorter) {
    ops::check_same_device(kOp, x1, *sorter);
    if (!core::is_integer(sorter->dtype()))
      throw TypeError(fmt::format("{}: sorter must hold integers, not {}", kOp, to_string(sorter->dtype())));
    if (sorter->shape() != x1.shape())
      throw ShapeMismatch(std::string(kOp), "sorter must have the sorted array's shape", x1.shape(),
                          sorter->shape());
  }
  return ops::search(
      astype(sorter ? take(x1, *sorter) : x1, dtype, false),
      x2.array() != nullptr ? astype(*x2.array(), dtype, false) : full({}, *x2.scalar(), dtype, x1.device()),
      side == Side::Right);
}

}  // namespace phalanx
