// The environment variables that the library reads.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

namespace phalanx::core {

inline constexpr const char* kDeviceVariable = "PHALANX_DEVICE";
inline constexpr const char* kBudgetVariable = "PHALANX_BUDGET";
inline constexpr const char* kRankVariable = "PHALANX_RANK";
inline constexpr const char* kWorldSizeVariable = "PHALANX_WORLD_SIZE";

/// The value of a variable, unless it is unset or empty.
[[nodiscard]] std::optional<std::string> environment(const char* name);

/// PHALANX_BUDGET in bytes, or 0. Throws ValueError.
[[nodiscard]] std::size_t budget_setting();

/// What `mpirun` or `srun` has told this process.
struct MpiLaunch {
  const char* variable;  ///< The one that holds `size`.
  int size;
  std::optional<int> rank;
  int local_size;  ///< How many of the ranks are on this host.
  int local_rank;
};

/// Nothing if neither started this process. A step of `srun` with one task, such as a shell, does not count.
[[nodiscard]] std::optional<MpiLaunch> mpi_launch();

/// The rank of this process among those that the launcher started on this host, or 0.
[[nodiscard]] int local_rank();

/// PHALANX_NUM_THREADS, else this process's share of the usable cores. Throws ValueError.
[[nodiscard]] int thread_setting();

/// Where compiled kernels are kept, or nothing if the cache is off.
[[nodiscard]] std::optional<std::filesystem::path> cache_directory();

}  // namespace phalanx::core
