#include "bench.hpp"

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <phalanx/device.hpp>
#include <phalanx/dist.hpp>
#include <phalanx/errors.hpp>

#include "core/program_file.hpp"
#include "core/settings.hpp"
#include "core/text.hpp"
#include "figures.hpp"
#include "posix.hpp"
#include "run.hpp"

namespace phalanx::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kDefaultRanks = 2;

/// How one kind of figure is shown.
struct Section {
  const char* name;
  const char* size_key;
  const char* rate_key;
  const char* rate_unit;
  std::string (*format_size)(std::size_t);
};

std::string format_cube(std::size_t side) { return fmt::format("{}^3", side); }

constexpr Section kBandwidth{"bandwidth", "bytes", "gb_per_s", "GB/s", core::format_size};
constexpr Section kMatmul{"matmul", "n", "gflop_per_s", "GFLOP/s", format_cube};
constexpr Section kCollectives{"collectives", "bytes", "gb_per_s", "GB/s", core::format_size};

/// Prints each part as it comes, or all at the end as JSON.
class Output {
 public:
  explicit Output(bool as_json) : as_json_(as_json) {}

  void describe(Device device, const dist::Group& world) {
    json_ = {{"device", to_string(device)},
             {"name", device.name()},
             {"ranks", world.size()},
             {"transport", world.transport()}};
    print(fmt::format("{} ({}), {} rank{} over {}", to_string(device), device.name(), world.size(),
                      world.size() == 1 ? "" : "s", world.transport()));
  }

  void add(const Section& section, const std::vector<Figure>& figures) {
    Json& list = json_[section.name] = Json::array();
    if (!figures.empty())
      print(fmt::format("\n{:<22}{:>12}{:>12}{:>12}", section.name, "size", "µs", section.rate_unit));
    for (const Figure& figure : figures) {
      const double rate = figure.work / figure.seconds / 1e9;
      list.push_back({{"name", figure.name},
                      {section.size_key, figure.size},
                      {"seconds", figure.seconds},
                      {section.rate_key, rate}});
      print(fmt::format("  {:<20}{:>12}{:>12.1f}{:>12.2f}", figure.name, section.format_size(figure.size),
                        figure.seconds * 1e6, rate));
    }
  }

  void finish() const {
    if (as_json_) write_line(json_.dump(2, ' ', false, Json::error_handler_t::replace));
  }

 private:
  void print(std::string_view line) const {
    if (!as_json_) write_line(line);
  }

  static void write_line(std::string_view line) {
    fmt::print("{}\n", line);
    checked(std::fflush(stdout), "bench: cannot write the figures");
  }

  bool as_json_;
  Json json_;
};

void set_variable(const char* name, const std::optional<std::string>& value) {
  if (value) checked(setenv(name, value->c_str(), 1), "cannot set a variable");
}

int start_ranks(const BenchOptions& options) {
  // Rank 0 measures the device while the others sleep, so it gets all cores and not its share of them.
  set_variable("PHALANX_NUM_THREADS", std::to_string(core::thread_setting()));
  RunOptions job{.ranks = options.ranks.value_or(kDefaultRanks),
                 .device = options.device,
                 .budget = options.budget,
                 .quiet = true,
                 .command = {core::program_file().string(), "bench"}};
  if (options.as_json) job.command.emplace_back("--json");
  return run(job);
}

void report_figures(const dist::Group& world, bool as_json) {
  Output output(as_json);
  const bool leads = world.rank() == 0;
  world.phase("device", [&] {
    if (!leads) return;
    output.describe(default_device(), world);
    output.add(kBandwidth, measure_bandwidth());
    output.add(kMatmul, measure_matmul());
  });
  const auto collectives = world.phase("collectives", [&] { return measure_collectives(world); });
  if (!leads) return;
  output.add(kCollectives, collectives);
  output.finish();
}

}  // namespace

int bench(const BenchOptions& options) {
  if (!core::environment(core::kWorldSizeVariable) && !core::mpi_launch()) return start_ranks(options);
  if (options.ranks)
    throw ValueError("bench: a launcher has started the ranks already, so leave out --ranks");
  set_variable(core::kDeviceVariable, options.device);
  set_variable(core::kBudgetVariable, options.budget);
  try {
    report_figures(dist::init(), options.as_json);
  } catch (const dist::RemoteFailure&) {
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}

}  // namespace phalanx::cli
