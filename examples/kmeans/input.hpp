// Reads and checks a rank's share of the points, and finds the centres to start from.
#pragma once

#include <cstdint>
#include <string>

#include <phalanx/phalanx.hpp>

namespace kmeans {

namespace px = phalanx;

/// Consecutive rows of a file: float64 if the file is, else float32.
struct Share {
  px::Array points;
  std::int64_t first_row;
  std::int64_t total_rows;
};

/// Reads only the rows of part `rank` of `size`. Throws if the file is no matrix, or they are not all finite.
Share load_share(const std::string& path, int rank, int size);

/// Reads centres for `points`, in their dtype.
px::Array load_centres(const std::string& path, const px::Array& points);

/// Gives every rank `k` evenly spaced rows of the file, however the ranks share it. The file has at least
/// `k`.
px::Array spaced_rows(const px::dist::Group& world, const Share& share, std::int64_t k);

}  // namespace kmeans
