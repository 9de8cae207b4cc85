// The `phalanx` command: its flags and its exit statuses.
#include <algorithm>
#include <cstdio>
#include <exception>
#include <iostream>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <CLI/CLI.hpp>
#include <phalanx/errors.hpp>

#include "bench.hpp"
#include "build_mpi.hpp"
#include "core/text.hpp"
#include "devices.hpp"
#include "dist/shm/layout.hpp"
#include "exec/discovery.hpp"
#include "posix.hpp"
#include "run.hpp"
#include "spawn.hpp"

namespace phalanx::cli {
namespace {

// As in a shell.
constexpr int kFailed = 1;
constexpr int kBadUsage = 2;
constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

constexpr const char* kRunUsage =
    "phalanx run -n N [--device D] [--budget SIZE] [--elastic] -- PROGRAM [ARGS...]";

int fail(const std::exception& error, int status) {
  // One write, so that another rank's message cannot split the line.
  std::cerr << std::string("phalanx: ") + error.what() + '\n';
  return status;
}

/// Finds once, and before anything starts, what every rank would otherwise report.
void check_settings(const std::optional<std::string>& device, const std::optional<std::string>& budget) {
  if (device) exec::check_device_syntax(*device);
  if (budget) static_cast<void>(core::parse_size(*budget, "--budget"));
}

bool is_size(const std::string& text) {
  try {
    static_cast<void>(core::parse_size(text, "--budget"));
    return true;
  } catch (const ValueError&) {
    return false;
  }
}

void check(const RunOptions& options, const std::vector<std::string>& stray_words) {
  const std::string usage = std::string("; the form is: ") + kRunUsage;
  if (!stray_words.empty()) {
    const std::string& word = stray_words.front();
    if (const std::string size = options.budget.value_or("") + " " + word; options.budget && is_size(size))
      throw ValueError("run: a size with a space needs quotes, as in --budget " + core::in_quotes(size));
    throw ValueError("run: '" + word + "' is not an option" + usage);
  }
  if (options.command.empty()) throw ValueError("run: no program follows --" + usage);
  check_settings(options.device, options.budget);
}

/// The parser would take a leading zero for octal. Returns what is wrong with `count`, if anything.
std::string make_decimal(std::string& count) {
  if (count.empty() || count.find_first_not_of("0123456789") != std::string::npos)
    return core::in_quotes(count) + " is not a number of ranks; write it as in -n 4";
  count.erase(0, std::min(count.find_first_not_of('0'), count.size() - 1));
  return {};
}

/// Returns the option for the number of ranks.
template <class Options>
CLI::Option* add_job_options(CLI::App& command, Options& options) {
  CLI::Option* ranks = command.add_option("-n,--ranks", options.ranks, "How many ranks")
                           ->transform(CLI::Validator(make_decimal, ""))
                           ->check(CLI::Range(1, dist::shm::kMaxRanks));
  command.add_option("--device", options.device, "The ranks' default device, such as cpu, cuda or cuda:1");
  command.add_option("--budget", options.budget, "The memory budget of each rank, such as 512MiB or 2GB");
  return ranks;
}

int dispatch(std::span<char*> words) {
  CLI::App app("Runs array programs on any accelerator, on one rank or many.", "phalanx");
  app.set_version_flag("--version", "phalanx " PHALANX_VERSION);
  app.require_subcommand(0, 1);

  bool as_json = false;
  CLI::App* devices = app.add_subcommand("devices", "List each accelerator's devices, or why it has none");
  devices->add_flag("--json", as_json, "Print JSON");

  RunOptions options;
  CLI::App* launch = app.add_subcommand("run", "Start a program as several ranks on this host");
  add_job_options(*launch, options)->required();
  launch->add_flag("--elastic", options.elastic, "Let the other ranks go on when one fails");
  launch->allow_extras()->footer(std::string("The program and its arguments follow --:\n  ") + kRunUsage);

  BenchOptions bench_options;
  CLI::App* measure = app.add_subcommand("bench", "Measure this machine's bandwidth, matmul and collectives");
  add_job_options(*measure, bench_options)->description("How many ranks the collectives have; by default 2");
  measure->add_flag("--json", bench_options.as_json, "Print JSON");

  BuildMpiOptions mpi_options;
  CLI::App* compile = app.add_subcommand("build-mpi", "Build the MPI plug-in for this machine's MPI");
  compile->add_option("--compiler", mpi_options.compiler, "The MPI's C++ compiler; by default mpicxx");
  compile->add_option("-o,--output", mpi_options.output,
                      "The file to write; by default where Phalanx finds it");
  compile->footer("Words after -- go to the compiler.");

  // The parser never sees the words after --, since it would take some apart, such as "[a,b]".
  const auto separator = std::ranges::find(words, std::string_view("--"));
  const std::vector<std::string> rest(separator == words.end() ? separator : separator + 1, words.end());
  try {
    app.parse(static_cast<int>(separator - words.begin()), words.data());
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }

  if (launch->parsed()) {
    options.command = rest;
    check(options, launch->remaining());
    return run(options);
  }
  if (compile->parsed()) {
    mpi_options.flags = rest;
    return build_mpi(mpi_options);
  }
  if (!rest.empty())
    throw ValueError("only run and build-mpi take words after --, such as '" + rest.front() + "'");
  if (devices->parsed()) {
    print_devices(as_json);
    return 0;
  }
  if (measure->parsed()) {
    check_settings(bench_options.device, bench_options.budget);
    return bench(bench_options);
  }
  std::cerr << app.help();
  return kBadUsage;
}

}  // namespace
}  // namespace phalanx::cli

int main(int argc, char** argv) {
  namespace cli = phalanx::cli;
  try {
    cli::open_standard_streams();
    const int status = cli::dispatch({argv, static_cast<std::size_t>(argc)});
    cli::checked(std::fflush(stdout), "cannot write the output");
    return status;
  } catch (const cli::CannotExecute& error) {
    return cli::fail(
        error, error.code() == std::errc::no_such_file_or_directory ? cli::kNotFound : cli::kCannotExecute);
  } catch (const phalanx::ValueError& error) {
    return cli::fail(error, cli::kBadUsage);
  } catch (const std::exception& error) {
    return cli::fail(error, cli::kFailed);
  }
}
