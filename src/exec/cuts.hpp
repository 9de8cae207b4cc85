// Where to cut pending work at a reduction that needs a kernel of its own.
#pragma once

#include <span>

#include "core/function_ref.hpp"
#include "exec/fusion_cache.hpp"

namespace phalanx::exec {

using Fuse = core::FunctionRef<Fusion(std::span<const Assignment>)>;

/// What to store before `fusion`, which is not complete, is tried again: the nodes that it misses. But if one
/// is a reduction that serves only one small array, whose own kernel has room for it, then that array. So a
/// bias and an activation join their product, and a norm is one kernel, however its result is used.
[[nodiscard]] NodeList choose_cut(Fusion fusion, std::span<const Assignment> assignments, Fuse fuse);

/// Where a chain that is too long is best cut, if anywhere: at the earliest small array behind `node` that
/// comes from a reduction and that the user still holds. A later cut would compute that reduction again.
[[nodiscard]] NodePtr held_reduction(const Node& node);

}  // namespace phalanx::exec
