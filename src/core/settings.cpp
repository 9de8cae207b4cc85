#include "core/settings.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <thread>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "core/system.hpp"
#include "core/text.hpp"

namespace phalanx::core {
namespace {

constexpr int kMaxThreads = 1024;

struct MpiVariables {
  const char* size;
  const char* rank;
  const char* local_size;
  const char* local_rank;
  int least_size;
};

// Slurm comes last, since `mpirun` starts its helpers with `srun`, and the ranks inherit their variables.
constexpr std::array<MpiVariables, 3> kMpiLaunchers{{
    {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE",
     "OMPI_COMM_WORLD_LOCAL_RANK", 1},
    {"PMI_SIZE", "PMI_RANK", "MPI_LOCALNRANKS", "MPI_LOCALRANKID", 1},
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_TASKS_PER_NODE", "SLURM_LOCALID", 2},
}};

/// Of a list of Slurm's, such as "4(x2),3", this is the first number.
std::optional<int> number_in(const char* name) {
  const std::string text = environment(name).value_or("");
  return parse_int(text.substr(0, text.find_first_of("(,")));
}

int launcher_number(const char* name, int least) { return std::max(least, number_in(name).value_or(least)); }

int share_of_cores() {
  const int usable = usable_cores();
  const std::optional<MpiLaunch> launch = mpi_launch();
  if (environment(kWorldSizeVariable) || !launch) return usable / launcher_number(kWorldSizeVariable, 1);
  // These launchers often bind each rank to its share, which must not be divided again.
  return std::min(usable, static_cast<int>(std::thread::hardware_concurrency()) / launch->local_size);
}

}  // namespace

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::size_t budget_setting() {
  const auto text = environment(kBudgetVariable);
  return text ? parse_size(*text, kBudgetVariable) : 0;
}

std::optional<MpiLaunch> mpi_launch() {
  for (const MpiVariables& names : kMpiLaunchers) {
    const int size = number_in(names.size).value_or(0);
    if (size < names.least_size) continue;
    // `srun --mpi=pmi2` sets the job's variables as MPICH does, but only its own for the host.
    const MpiVariables& local = environment(names.local_rank) ? names : kMpiLaunchers.back();
    return MpiLaunch{names.size, size, number_in(names.rank), launcher_number(local.local_size, 1),
                     launcher_number(local.local_rank, 0)};
  }
  return std::nullopt;
}

int local_rank() {
  const std::optional<MpiLaunch> launch = mpi_launch();
  return environment(kRankVariable) || !launch ? launcher_number(kRankVariable, 0) : launch->local_rank;
}

int thread_setting() {
  const auto text = environment("PHALANX_NUM_THREADS");
  if (!text) return std::max(1, share_of_cores());
  const int threads = parse_int(normalized(*text)).value_or(0);
  if (threads < 1 || threads > kMaxThreads) {
    throw ValueError(
        fmt::format("PHALANX_NUM_THREADS: '{}' is not a number from 1 to {}", *text, kMaxThreads));
  }
  return threads;
}

std::optional<std::filesystem::path> cache_directory() {
  if (const auto chosen = environment("PHALANX_CACHE_DIR")) {
    if (normalized(*chosen) == "off") return std::nullopt;
    return *chosen;
  }
  if (const auto cache = environment("XDG_CACHE_HOME")) return std::filesystem::path(*cache) / "phalanx";
  if (const auto home = environment("HOME"))
    return std::filesystem::path(*home) / (kMacOs ? "Library/Caches" : ".cache") / "phalanx";
  return std::nullopt;
}

}  // namespace phalanx::core
