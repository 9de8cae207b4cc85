#include "core/settings.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <phalanx/errors.hpp>

#include "core/system.hpp"
#include "core/text.hpp"

namespace phalanx::core {
namespace {

constexpr int kMaxThreads = 1024;
constexpr std::size_t kDefaultCacheSize = std::size_t{256} << 20U;
constexpr std::size_t kLeastCacheSize = 100'000;

constexpr std::array<std::string_view, 4> kWordsForOn{"on", "1", "true", "yes"};
constexpr std::array<std::string_view, 5> kWordsForOff{"off", "0", "false", "no", "none"};

bool says_off(std::string_view text) { return std::ranges::count(kWordsForOff, normalized(text)) != 0; }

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
  if (value == nullptr) return std::nullopt;
  std::string_view text = value;
  while (text.ends_with('\r') || text.ends_with('\n')) text.remove_suffix(1);
  if (text.size() >= 2 && text.front() == text.back() && (text.front() == '"' || text.front() == '\''))
    text = text.substr(1, text.size() - 2);
  if (trimmed(text).empty()) return std::nullopt;
  return std::string(text);
}

bool switch_setting(const char* name) {
  const auto text = environment(name);
  if (!text || std::ranges::count(kWordsForOn, normalized(*text)) != 0) return true;
  if (says_off(*text)) return false;
  throw ValueError(fmt::format("{}: {} is neither on nor off", name, in_quotes(*text)));
}

std::optional<std::string_view> choice_setting(const char* name,
                                               std::initializer_list<std::string_view> choices) {
  const auto text = environment(name);
  if (!text) return std::nullopt;
  if (const auto* found = std::ranges::find(choices, normalized(*text)); found != choices.end())
    return *found;
  throw ValueError(
      fmt::format("{}: {} is not one of its values: {}", name, in_quotes(*text), fmt::join(choices, ", ")));
}

std::optional<std::filesystem::path> path_setting(const char* name) {
  const auto text = environment(name);
  const auto home = environment("HOME");
  if (text && home && (*text == "~" || text->starts_with("~/"))) return *home + text->substr(1);
  return text;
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
        fmt::format("PHALANX_NUM_THREADS: {} is not a number from 1 to {}", in_quotes(*text), kMaxThreads));
  }
  return threads;
}

std::optional<std::filesystem::path> cache_directory() {
  if (const auto chosen = path_setting("PHALANX_CACHE_DIR")) {
    if (says_off(chosen->native())) return std::nullopt;
    // The program may change its working folder later.
    std::error_code error;
    const std::filesystem::path absolute = std::filesystem::absolute(*chosen, error);
    return error ? *chosen : absolute;
  }
  if (const auto cache = path_setting("XDG_CACHE_HOME"); cache && cache->is_absolute())
    return *cache / "phalanx";
  if (const auto home = environment("HOME"))
    return std::filesystem::path(*home) / (kMacOs ? "Library/Caches" : ".cache") / "phalanx";
  return std::nullopt;
}

std::size_t cache_size_setting() {
  constexpr const char* kName = "PHALANX_CACHE_SIZE";
  const auto text = environment(kName);
  const std::size_t bytes = text ? parse_size(*text, kName) : kDefaultCacheSize;
  if (bytes >= kLeastCacheSize) return bytes;
  throw ValueError(fmt::format("{}: {} is less than 100 kB; PHALANX_CACHE_DIR=off turns the cache off", kName,
                               in_quotes(*text)));
}

}  // namespace phalanx::core
