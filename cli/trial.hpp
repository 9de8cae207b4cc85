// Checks and times one call.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include <phalanx/array.hpp>
#include <phalanx/dist.hpp>

#include "figures.hpp"

namespace phalanx::cli {

struct Trial {
  std::string name;
  std::size_t size;
  double work;
  std::function<Array()> call;
  std::function<bool(const Array&)> is_right;
};

/// The seconds of one call, after one that compiles.
[[nodiscard]] double estimate(const Trial& trial);

/// The median of several batches of calls. All ranks of `group` make the same number of calls. Throws Error
/// if the result is wrong.
[[nodiscard]] Figure measure(const Trial& trial, const std::optional<dist::Group>& group = {});

}  // namespace phalanx::cli
