// The environment variables that the library reads.
#pragma once

#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace phalanx::core {

inline constexpr const char* kDeviceVariable = "PHALANX_DEVICE";
inline constexpr const char* kBudgetVariable = "PHALANX_BUDGET";
inline constexpr const char* kRankVariable = "PHALANX_RANK";
inline constexpr const char* kWorldSizeVariable = "PHALANX_WORLD_SIZE";

/// The value of a variable, unless it is unset or blank. A file of variables may leave a carriage return
/// after it and quotes around it; those are dropped.
[[nodiscard]] std::optional<std::string> environment(const char* name);

/// Reads on, 1, true or yes, and off, 0, false, no or none. It is on if it is unset. Throws ValueError.
[[nodiscard]] bool switch_setting(const char* name);

/// The one of `choices` that the variable names, in any case, or nothing if it is unset. Throws ValueError.
[[nodiscard]] std::optional<std::string_view> choice_setting(const char* name,
                                                             std::initializer_list<std::string_view> choices);

/// The path in a variable. A leading ~ is the home folder, even where no shell has seen it.
[[nodiscard]] std::optional<std::filesystem::path> path_setting(const char* name);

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

/// PHALANX_CACHE_SIZE, the most bytes that they may take. Throws ValueError.
[[nodiscard]] std::size_t cache_size_setting();

}  // namespace phalanx::core
