// Clusters the rows of an .npy file, on one rank or under `phalanx run`.
#include <algorithm>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <phalanx/phalanx.hpp>

#include "input.hpp"
#include "lloyd.hpp"

namespace kmeans {
namespace {

using px::dist::Group;

constexpr int kDefaultClusters = 10;

struct Options {
  std::string points;
  std::optional<int> k;
  int iterations = 100;
  std::optional<std::string> init;
  std::string centres = "centres.npy";
  std::string labels = "labels.npy";
};

/// Runs `step` and votes on it, so that if it fails on any rank, every rank stops and knows why.
template <class Step>
void together(const Group& world, const std::string& verb, const Step& step) {
  std::optional<std::string> problem;
  try {
    step();
  } catch (const std::exception& error) {
    problem = error.what();
  }
  const px::dist::Vote vote = world.agree(!problem, problem.value_or(""));
  if (vote) return;
  const auto& [rank, reason] = *(problem ? vote.failures.find(world.rank()) : vote.failures.begin());
  throw std::runtime_error("rank " + std::to_string(rank) + " could not " + verb + ": " + reason);
}

struct Problem {
  Share share;
  px::Array start;
};

Problem load(const Group& world, const Options& options) {
  std::optional<Share> loaded;
  std::optional<px::Array> given;
  together(world, "load", [&] {
    loaded = load_share(options.points, world.rank(), world.size());
    if (options.init && world.rank() == 0) given = load_centres(*options.init, loaded->points);
  });
  const Share& share = loaded.value();
  const px::Array rows = world.all_gather_uneven(px::asarray({share.total_rows}));
  if (px::any(rows != share.total_rows).item<bool>()) {
    throw std::runtime_error("the ranks' files have different numbers of rows: " + px::to_string(rows));
  }

  if (options.init) given = world.broadcast(given, 0);
  const std::int64_t k = given ? given->shape()[0] : options.k.value_or(kDefaultClusters);
  if (options.k && *options.k != k) {
    throw std::runtime_error("-k is " + std::to_string(*options.k) + ", but --init has " + std::to_string(k) +
                             " centres");
  }
  if (k > share.total_rows) {
    throw std::runtime_error("cannot make " + std::to_string(k) + " clusters of " +
                             std::to_string(share.total_rows) + " points; lower -k");
  }
  return {.share = share, .start = given ? *given : spaced_rows(world, share, k)};
}

/// The points are freed on return, which makes room for the labels of all ranks.
Clustering cluster(const Group& world, const Options& options) {
  const auto [share, start] = load(world, options);
  const bool speaks = world.rank() == 0;
  if (speaks) {
    std::printf("%" PRId64 " points of %" PRId64 " %s values, %" PRId64 " clusters, %d rank%s\n",
                share.total_rows, start.shape()[1], px::to_string(start.dtype()).c_str(), start.shape()[0],
                world.size(), world.size() == 1 ? "" : "s");
  }

  std::vector<double> times;
  const Clustering result = lloyd(
      world, share.points, start, options.iterations, [&](int iteration, std::int64_t moved, double ms) {
        times.push_back(ms);
        if (speaks) std::printf("iteration %3d: %9" PRId64 " points moved, %.3f ms\n", iteration, moved, ms);
      });
  if (!std::isfinite(result.inertia))
    throw std::runtime_error("the squared distances overflow; scale the points down");

  if (speaks) {
    std::ranges::sort(times);
    const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
    std::printf("result: iterations=%d converged=%s empty_clusters=%" PRId64
                " inertia=%.9g median_ms_per_iteration=%.3f\n",
                result.iterations, result.converged ? "yes" : "no", result.empty_clusters, result.inertia,
                median);
  }
  return result;
}

void report_memory(const Group& world) {
  constexpr double kMiB = 1 << 20;
  const px::Device device = px::default_device();
  const px::MemoryStats stats = device.memory().stats();
  for (int rank = 0; rank < world.size(); ++rank) {
    if (rank == world.rank()) {
      std::printf("rank %d on %s (%s): peak memory %.2f MiB", rank, px::to_string(device).c_str(),
                  device.name().c_str(), static_cast<double>(stats.peak_bytes) / kMiB);
      if (stats.budget_bytes == 0) {
        std::printf(", no budget\n");
      } else {
        std::printf(" of a budget of %.2f MiB\n", static_cast<double>(stats.budget_bytes) / kMiB);
      }
    }
    world.barrier();
  }
}

void run(const Options& options) {
  const Group world = px::dist::init();
  const Clustering result = cluster(world, options);
  const px::Array labels = world.all_gather_uneven(result.labels);
  together(world, "save", [&] {
    if (world.rank() != 0) return;
    px::save(options.centres, result.centres);
    px::save(options.labels, labels);
  });
  report_memory(world);
  if (world.rank() == 0) std::printf("wrote %s and %s\n", options.centres.c_str(), options.labels.c_str());
}

}  // namespace
}  // namespace kmeans

int main(int argc, char** argv) try {
  kmeans::Options options;
  const CLI::Range positive(1, std::numeric_limits<int>::max(), "POSITIVE");
  // The parser would take a leading zero for octal.
  const auto decimal = [](std::string text) {
    if (text.empty() || text.find_first_not_of("0123456789") != std::string::npos)
      throw CLI::ValidationError("'" + text + "' is not a count; write it in digits alone");
    return text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
  };
  CLI::App app("Clusters the rows of an .npy file with Lloyd's algorithm.", "kmeans");
  app.option_defaults()->take_last();
  app.add_option("points", options.points, "A matrix with a row for each point")->required();
  app.add_option("-k,--clusters", options.k, "How many clusters [10, or the rows of --init]")
      ->transform(decimal)
      ->check(positive);
  app.add_option("--iterations", options.iterations, "The most iterations")
      ->capture_default_str()
      ->transform(decimal)
      ->check(positive);
  app.add_option("--init", options.init, "An .npy file of centres to start from [evenly spaced points]");
  app.add_option("--centres", options.centres, "Where to write the centres")->capture_default_str();
  app.add_option("--labels", options.labels, "Where to write the labels")->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  // Progress shows at once through a pipe too, and the ranks' lines stay whole.
  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  kmeans::run(options);
  return 0;
} catch (const std::exception& error) {
  // One write, so that the lines of several ranks do not mix. fprintf may split a long one.
  std::fputs(std::string("kmeans: ").append(error.what()).append("\n").c_str(), stderr);
  return 1;
}
