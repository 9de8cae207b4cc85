// The singular value decomposition, for the functions that are built on it.
#pragma once

#include <cstdint>

#include <phalanx/linalg.hpp>

#include "ops/linalg/stacks.hpp"

namespace phalanx::linalg {

enum class Vectors : std::uint8_t { None, Reduced, Full };

/// The results are not restored. Without vectors, only `s` has meaning. Waits, and throws LinAlgError.
[[nodiscard]] SvdResult singular_decomposition(const Stack& stack, Vectors vectors);

/// The singular values of finite, square matrices, for a caller that may never look at them. Those of a GPU
/// are found on the host, when they are needed.
[[nodiscard]] Array singular_values_on_demand(const Stack& stack);

}  // namespace phalanx::linalg
