#include "figures.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include <phalanx/phalanx.hpp>

#include "trial.hpp"

namespace phalanx::cli {
namespace {

using Expected = std::function<std::int64_t(std::int64_t position)>;

constexpr std::int64_t kFloatBytes = sizeof(float);
// A prime, so that a misplaced block of any usual size shows.
constexpr std::int64_t kPeriod = 251;

/// The bytes that arrays may take, when `sharers` processes want as much.
std::int64_t room(int sharers = 1) {
  const MemoryGuard memory = default_device().memory();
  memory.empty_cache();
  const MemoryStats stats = memory.stats();
  const std::size_t free = stats.device_free_bytes / 2 / static_cast<std::size_t>(sharers);
  const std::size_t allowed = stats.budget_bytes - std::min(stats.budget_bytes, stats.used_bytes);
  return static_cast<std::int64_t>(stats.budget_bytes == 0 ? free : std::min(free, allowed));
}

/// The greatest power of two in `limit`, and at least 1.
std::int64_t power_within(std::int64_t limit) {
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(limit, 1))));
}

/// Doubles `size` up to `most`, for as long as a call stays short.
Figure measure_largest(std::int64_t size, std::int64_t most, const std::function<Trial(std::int64_t)>& make) {
  constexpr double kShortSeconds = 0.02;
  for (size = std::min(size, most);; size *= 2) {
    default_device().memory().empty_cache();
    const Trial trial = make(size);
    if (size * 2 > most || estimate(trial) > kShortSeconds) return measure(trial);
  }
}

/// Small whole numbers in float32, so that every result is known exactly.
Array pattern(std::int64_t length, std::int64_t offset = 0, std::optional<Device> device = {}) {
  Array values = astype(arange(length, {}, 1, DType::Int32, device) % kPeriod + offset, DType::Float32);
  eval(values);
  return values;
}

/// At most about `count` positions of an axis, evenly spaced, and the last among them.
Slice spread(std::int64_t length, std::int64_t count) {
  const std::int64_t step = (length / count) | 1;
  return {.start = (length - 1) % step, .step = step};
}

std::function<bool(const Array&)> holds(std::int64_t length, Expected expected) {
  return [length, expected = std::move(expected)](const Array& result) {
    if (result.size() != length) return false;
    const Slice sample = spread(length, 1024);
    std::int64_t position = sample.start.value_or(0);
    for (const float value : result[sample].to_vector<float>()) {
      if (value != static_cast<float>(expected(position))) return false;
      position += sample.step;
    }
    return true;
  };
}

/// For a call that reads or writes `passes` arrays of `length`.
Trial streaming(std::string name, std::int64_t length, int passes, std::function<Array()> call,
                std::function<bool(const Array&)> is_right) {
  return {.name = std::move(name),
          .size = static_cast<std::size_t>(length * kFloatBytes),
          .work = static_cast<double>(length * kFloatBytes * passes),
          .call = std::move(call),
          .is_right = std::move(is_right)};
}

std::int64_t in_pattern(std::int64_t position) { return position % kPeriod; }

Trial copying(std::int64_t n) {
  return streaming("copy", n, 2, [x = pattern(n)] { return copy(x); }, holds(n, in_pattern));
}

Trial adding(std::int64_t n) {
  return streaming(
      "add", n, 3, [a = pattern(n), b = pattern(n, 1)] { return a + b; },
      holds(n, [](std::int64_t i) { return 2 * in_pattern(i) + 1; }));
}

Trial summing(std::int64_t n) {
  const auto sum_below = [](std::int64_t end) { return end * (end - 1) / 2; };
  const std::int64_t periods = n / kPeriod;
  const auto total = static_cast<double>(periods * sum_below(kPeriod) + sum_below(n % kPeriod));
  return streaming(
      "sum", n, 1, [x = pattern(n)] { return sum(x); },
      [total](const Array& result) { return std::abs(result.item<double>() - total) <= 1e-5 * total; });
}

Trial moving(std::string name, Device from, Device to, std::int64_t n) {
  return streaming(
      std::move(name), n, 1, [to, x = pattern(n, 0, from)] { return x.to_device(to); }, holds(n, in_pattern));
}

Trial uploading(std::int64_t n) { return moving("from the host", "cpu", default_device(), n); }
Trial downloading(std::int64_t n) { return moving("to the host", default_device(), "cpu", n); }

/// Compares a lattice of the product's elements with sums in double.
bool is_product(const Array& product, const Array& a, const Array& b, double tolerance) {
  const Slice some = spread(a.shape()[0], 8);
  const auto depth = static_cast<std::size_t>(a.shape()[1]);
  const auto rows = a[some].to_vector<float>();
  const auto columns = b[{Slice{}, some}].to_vector<float>();
  const auto values = product[{some, some}].to_vector<float>();
  const std::size_t count = rows.size() / depth;
  double error = 0;
  double norm = 0;
  for (std::size_t at = 0; at < values.size(); ++at) {
    double exact = 0;
    for (std::size_t k = 0; k < depth; ++k)
      exact += static_cast<double>(rows[at / count * depth + k]) * columns[k * count + at % count];
    error = std::hypot(error, values[at] - exact);
    norm = std::hypot(norm, exact);
  }
  return error <= tolerance * norm;
}

Trial multiplying(std::string name, DType dtype, MatmulMode mode, std::int64_t n) {
  // Random, since a GPU multiplies regular values faster.
  random::Generator generator(0);
  const Array a = astype(generator.uniform({n, n}) - 0.5, dtype);
  const Array b = astype(generator.uniform({n, n}) - 0.5, dtype);
  eval(a, b);
  const double tolerance = std::max(1e-5, finfo(dtype).eps);
  return {
      .name = std::move(name),
      .size = static_cast<std::size_t>(n),
      .work = 2 * std::pow(static_cast<double>(n), 3),
      .call =
          [a, b, mode] {
            set_matmul_mode(mode);
            return matmul(a, b);
          },
      .is_right = [a, b, tolerance](const Array& product) { return is_product(product, a, b, tolerance); }};
}

/// Each rank passes `piece` elements for each rank.
std::vector<Trial> collectives(const dist::Group& group, std::int64_t piece) {
  const std::int64_t ranks = group.size();
  const std::int64_t rank = group.rank();
  const std::int64_t n = piece * ranks;
  const Array x = pattern(n, rank);
  const std::vector<std::int64_t> counts(static_cast<std::size_t>(ranks), piece);
  return {
      streaming(
          "all_reduce_sum", n, 1, [=] { return group.all_reduce_sum(x); },
          holds(n, [=](std::int64_t i) { return ranks * in_pattern(i) + ranks * (ranks - 1) / 2; })),
      streaming(
          "all_gather_even", n, 1, [=] { return group.all_gather_even(x); },
          holds(n * ranks, [=](std::int64_t i) { return in_pattern(i % n) + i / n; })),
      streaming(
          "variable_all_to_all", n, 1, [=] { return group.variable_all_to_all(x, counts).values; },
          holds(n, [=](std::int64_t i) { return in_pattern(rank * piece + i % piece) + i / piece; })),
  };
}

}  // namespace

std::vector<Figure> measure_bandwidth() {
  // The largest is several times any cache. Besides an addition's three arrays, a second result may be in
  // flight.
  constexpr std::int64_t kSmallest = 1 << 20;
  constexpr std::int64_t kLargest = 1 << 26;
  const std::int64_t most = std::min(kLargest, power_within(room() / kFloatBytes / 5));
  std::vector makers{copying, adding, summing};
  if (default_device().kind() != DeviceKind::Cpu) makers.insert(makers.end(), {uploading, downloading});
  std::vector<Figure> figures;
  figures.reserve(makers.size());
  for (const auto make : makers) figures.push_back(measure_largest(kSmallest, most, make));
  return figures;
}

std::vector<Figure> measure_matmul() {
  constexpr std::int64_t kSmallest = 128;
  constexpr std::int64_t kLargest = 8192;
  // The operands and the result, with room for the parts of a split or for widened copies.
  constexpr std::int64_t kMatrices = 12;
  const std::int64_t elements = room() / kFloatBytes / kMatrices;
  const std::int64_t most = std::min(kLargest, power_within(std::llround(std::floor(std::sqrt(elements)))));
  std::vector<Figure> figures;
  const auto add = [&](const char* name, DType dtype, MatmulMode mode) {
    figures.push_back(
        measure_largest(kSmallest, most, [&](std::int64_t n) { return multiplying(name, dtype, mode, n); }));
  };
  add("float32", DType::Float32, MatmulMode::Plain);
  if (default_device().kind() == DeviceKind::Discrete)
    add("float32, split", DType::Float32, MatmulMode::Split);
  add("bfloat16", DType::BFloat16, MatmulMode::Plain);
  return figures;
}

std::vector<Figure> measure_collectives(const dist::Group& group) {
  if (group.size() == 1) return {};
  const std::int64_t ranks = group.size();
  // A rank holds its input, and a gather's result and staging. Ranks may have different budgets.
  const Array own = full({}, room(group.size()) / kFloatBytes / (4 * ranks), DType::Int64, "cpu");
  const std::int64_t most = power_within(group.all_reduce(own, dist::Reduction::Min).item<std::int64_t>());
  std::vector<Figure> figures;
  std::int64_t last_piece = 0;
  for (const std::int64_t length : {1 << 1, 1 << 16, 1 << 22}) {
    const std::int64_t piece = std::max<std::int64_t>(1, std::min(length, most) / ranks);
    if (std::exchange(last_piece, piece) == piece) break;
    for (const Trial& trial : collectives(group, piece)) figures.push_back(measure(trial, group));
  }
  std::ranges::stable_sort(figures, {}, &Figure::name);
  return figures;
}

}  // namespace phalanx::cli
