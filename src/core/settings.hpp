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

/// The rank that the launcher gave this process, or 0.
[[nodiscard]] int local_rank();

/// PHALANX_NUM_THREADS, else this process's share of the usable cores. Throws ValueError.
[[nodiscard]] int thread_setting();

/// Where compiled kernels are kept, or nothing if the cache is off.
[[nodiscard]] std::optional<std::filesystem::path> cache_directory();

}  // namespace phalanx::core
