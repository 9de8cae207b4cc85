#include "input.hpp"

#include <algorithm>
#include <stdexcept>

namespace kmeans {
namespace {

/// Reads only the header; the rows are read when they are needed.
px::Array open_matrix(const std::string& path) {
  const px::Array file = px::load(path);
  if (file.ndim() != 2 || file.size() == 0) {
    throw std::runtime_error(path + " has shape " + px::to_string(file.shape()) +
                             ", but must be a matrix with a row for each point and at least one column");
  }
  return file;
}

px::Array read_finite(const px::Array& rows, px::DType dtype, const std::string& path,
                      std::int64_t first_row) {
  const px::Array values = px::astype(rows, dtype, /*copy=*/false);
  px::eval(values);
  if (px::all(px::isfinite(values)).item<bool>()) return values;
  const auto row = px::argmin(px::all(px::isfinite(values), 1)).item<std::int64_t>();
  throw std::runtime_error(path + " has a NaN or an infinity in row " + std::to_string(first_row + row));
}

}  // namespace

Share load_share(const std::string& path, int rank, int size) {
  const px::Array file = open_matrix(path);
  const std::int64_t rows = file.shape()[0];
  const px::Slice own{rows * rank / size, rows * (rank + 1) / size};
  const px::DType dtype = file.dtype() == px::DType::Float64 ? px::DType::Float64 : px::DType::Float32;
  return {
      .points = read_finite(file[own], dtype, path, *own.start), .first_row = *own.start, .total_rows = rows};
}

px::Array load_centres(const std::string& path, const px::Array& points) {
  const px::Array file = open_matrix(path);
  if (file.shape()[1] != points.shape()[1]) {
    throw std::runtime_error(path + " has " + std::to_string(file.shape()[1]) +
                             " columns, but the points have " + std::to_string(points.shape()[1]));
  }
  return read_finite(file, points.dtype(), path, 0);
}

px::Array spaced_rows(const px::dist::Group& world, const Share& share, std::int64_t k) {
  // Rows 0, step, ..., (k - 1) * step of the file, counted from this rank's first row.
  const std::int64_t step = share.total_rows / k;
  const std::int64_t start = (step - (share.first_row % step)) % step;
  const std::int64_t stop = std::max<std::int64_t>(0, (k * step) - share.first_row);
  return world.all_gather_uneven(share.points[px::Slice{start, stop, step}]);
}

}  // namespace kmeans
