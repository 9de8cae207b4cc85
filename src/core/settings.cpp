#include "core/settings.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "core/system.hpp"
#include "core/text.hpp"

namespace phalanx::core {
namespace {

constexpr int kMaxThreads = 1024;

int launcher_number(const char* name, int least) {
  return std::max(least, parse_int(environment(name).value_or("")).value_or(least));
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

int local_rank() { return launcher_number(kRankVariable, 0); }

int thread_setting() {
  const auto text = environment("PHALANX_NUM_THREADS");
  if (!text) return std::max(1, usable_cores() / launcher_number(kWorldSizeVariable, 1));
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
