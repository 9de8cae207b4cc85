// Arrays made from the positions of their elements.
#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/manipulation.hpp>

#include "core/shapes.hpp"
#include "ops/operands.hpp"

namespace phalanx {
namespace {

/// For each element of a matrix, the number of its diagonal.
Array diagonals(Device device, std::int64_t rows, std::int64_t columns) {
  return exec::iota(device, columns) - exec::iota(device, rows)[{Slice{}, newaxis}];
}

Array diagonals(std::string_view op, const Array& x) {
  if (x.ndim() < 2)
    throw ValueError(fmt::format("{}: shape {} has fewer than two axes", op, to_string(x.shape())));
  return diagonals(x.device(), x.shape()[x.shape().size() - 2], x.shape().back());
}

}  // namespace

Array eye(std::int64_t n_rows, std::optional<std::int64_t> n_cols, std::int64_t k, DType dtype,
          std::optional<Device> device) {
  const Shape shape{n_rows, n_cols.value_or(n_rows)};
  core::check_shape("eye", shape);
  return astype(diagonals(ops::or_default(device), shape[0], shape[1]) == k, dtype, false);
}

// `false` is the one zero that changes no dtype.
Array tril(const Array& x, std::int64_t k) { return where(diagonals("tril", x) <= k, x, false); }

Array triu(const Array& x, std::int64_t k) { return where(diagonals("triu", x) >= k, x, false); }

std::vector<Array> meshgrid(const std::vector<Array>& arrays, Indexing indexing) {
  const auto axis_of = [&](std::size_t i) {
    return indexing == Indexing::Xy && arrays.size() > 1 && i < 2 ? 1 - i : i;
  };
  Shape shape = core::filled(arrays.size(), 1);
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    ops::check_same_device("meshgrid", arrays[0], arrays[i]);
    shape[axis_of(i)] = arrays[i].size();
  }
  core::check_shape("meshgrid", shape);
  std::vector<Array> grids;
  grids.reserve(arrays.size());
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    Shape line = core::filled(arrays.size(), 1);
    line[axis_of(i)] = arrays[i].size();
    grids.push_back(copy(broadcast_to(reshape(arrays[i], line), shape)));
  }
  return grids;
}

}  // namespace phalanx
