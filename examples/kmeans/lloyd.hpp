// Lloyd's algorithm over points that are spread across ranks.
#pragma once

#include <cstdint>
#include <functional>

#include <phalanx/phalanx.hpp>

namespace kmeans {

namespace px = phalanx;

struct Clustering {
  px::Array centres;  ///< The same on every rank.
  px::Array labels;   ///< The nearest centre of each of this rank's points, as int32.
  int iterations = 0;
  bool converged = false;
  std::int64_t empty_clusters = 0;
  double inertia = 0;  ///< The sum of the squared distances of all points to their centres.
};

/// Told, after each iteration, how many points of all ranks changed their cluster.
using Progress = std::function<void(int iteration, std::int64_t moved, double milliseconds)>;

/// Iterates until no label changes, or `max_iterations` times. A centre with no points stays where it is.
Clustering lloyd(const px::dist::Group& world, const px::Array& points, const px::Array& start,
                 int max_iterations, const Progress& progress);

}  // namespace kmeans
