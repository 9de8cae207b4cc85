#include <algorithm>
#include <array>
#include <atomic>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <phalanx/errors.hpp>
#include <phalanx/matmul_mode.hpp>

#include "core/text.hpp"

namespace phalanx {
namespace {

constexpr std::array<std::string_view, 3> kNames{"plain", "split", "tf32"};

constinit std::atomic<MatmulMode> current_mode{MatmulMode::Plain};

}  // namespace

std::string to_string(MatmulMode mode) { return std::string(kNames.at(static_cast<std::size_t>(mode))); }

void set_matmul_mode(MatmulMode mode) { current_mode = mode; }

void set_matmul_mode(std::string_view mode) {
  const auto index = std::ranges::find(kNames, core::normalized(mode)) - kNames.begin();
  if (index == std::ssize(kNames)) {
    throw ValueError(fmt::format("set_matmul_mode: unknown mode '{}'; the valid names are {}", mode,
                                 fmt::join(kNames, ", ")));
  }
  set_matmul_mode(static_cast<MatmulMode>(index));
}

MatmulMode matmul_mode() { return current_mode; }

}  // namespace phalanx
