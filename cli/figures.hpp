// What `phalanx bench` measures on the default device, through the public API alone. Sizes fit the budget,
// the free memory and the device's speed. A wrong result is an Error.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <phalanx/dist.hpp>

namespace phalanx::cli {

struct Figure {
  std::string name;
  std::size_t size;  ///< The bytes of one operand, or the side of a matrix.
  double work;       ///< The bytes moved or the operations done in a call.
  double seconds;    ///< A call.
};

[[nodiscard]] std::vector<Figure> measure_bandwidth();
[[nodiscard]] std::vector<Figure> measure_matmul();

/// Called by all of `group`. A time is that of the slowest rank. A group of one has no figures.
[[nodiscard]] std::vector<Figure> measure_collectives(const dist::Group& group);

}  // namespace phalanx::cli
