#include "lloyd.hpp"

#include <chrono>

namespace kmeans {
namespace {

using px::DType;

/// A float32 sum of millions of points loses digits, and depends on how the ranks share them. But Metal has
/// no more.
DType sum_dtype(px::Device device) {
  try {
    return px::zeros({0}, DType::Float64, device).dtype();
  } catch (const px::Unsupported&) {
    return DType::Float32;
  }
}

/// The (points, centres, columns) array that this spells out is never stored: it is fused into one kernel.
px::Array nearest(const px::Array& points, const px::Array& centres) {
  const px::Array differences = points[{px::Slice{}, px::newaxis}] - centres[px::newaxis];
  return px::astype(px::argmin(px::sum(px::square(differences), -1), 1), DType::Int32);
}

px::Array cluster_sizes(const px::dist::Group& world, const px::Array& labels, std::int64_t k) {
  return world.all_reduce_sum(px::scatter_add(px::zeros({k}, DType::Int64), labels, 1));
}

px::Array means(const px::dist::Group& world, const px::Array& points, const px::Array& labels,
                const px::Array& centres) {
  const DType wide = sum_dtype(points.device());
  const px::Array own_sums =
      px::scatter_add(px::zeros(centres.shape(), wide), labels, px::astype(points, wide, /*copy=*/false));
  const px::Array sums = world.all_reduce_sum(own_sums);
  const px::Array sizes = cluster_sizes(world, labels, centres.shape()[0])[{px::Slice{}, px::newaxis}];
  return px::where(sizes > 0, px::astype(sums / sizes, centres.dtype()), centres);
}

double inertia(const px::dist::Group& world, const px::Array& points, const px::Array& labels,
               const px::Array& centres) {
  const px::Array own =
      px::sum(px::square(points - px::take(centres, labels, 0)), {}, false, sum_dtype(points.device()));
  return world.all_reduce_sum(own).item<double>();
}

}  // namespace

Clustering lloyd(const px::dist::Group& world, const px::Array& points, const px::Array& start,
                 int max_iterations, const Progress& progress) {
  Clustering result{.centres = start, .labels = nearest(points, start)};
  px::eval(result.labels);
  px::synchronize();

  while (!result.converged && result.iterations < max_iterations) {
    const auto began = std::chrono::steady_clock::now();
    result.centres = means(world, points, result.labels, result.centres);
    const px::Array labels = nearest(points, result.centres);
    px::eval(result.centres, labels);
    const auto moved = world.all_reduce_sum(px::sum(labels != result.labels)).item<std::int64_t>();
    result.labels = labels;
    result.converged = moved == 0;
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - began;
    progress(++result.iterations, moved, took.count());
  }

  result.empty_clusters =
      px::sum(cluster_sizes(world, result.labels, start.shape()[0]) == 0).item<std::int64_t>();
  result.inertia = inertia(world, points, result.labels, result.centres);
  return result;
}

}  // namespace kmeans
