// Where to cut pending work at a reduction that needs a kernel of its own.
#pragma once

#include <functional>
#include <span>

#include "exec/fuser.hpp"

namespace phalanx::exec {

using Fuse = std::function<Fusion(std::span<const Assignment>)>;

/// If a reduction that `fusion` misses serves only one small array, whose own kernel has room for it, makes
/// that array the missing one. So a bias and an activation join their product, and a norm is one kernel,
/// however its result is used.
void raise_cut(Fusion& fusion, std::span<const Assignment> assignments, const Fuse& fuse);

/// Where a chain that is too long is best cut, if anywhere: at the earliest small array behind `node` that
/// comes from a reduction and that the user still holds. A later cut would compute that reduction again.
[[nodiscard]] NodePtr held_reduction(const Node& node);

}  // namespace phalanx::exec
