// Chooses the method for a matmul node, and starts it. The caller holds the device's lock.
#pragma once

#include <optional>
#include <string>

#include "exec/context.hpp"
#include "exec/node.hpp"

namespace phalanx::exec {

/// How a BLAS can take axes 1 and 2 of `layout`, if it can. A fourth holds the parts of complex numbers.
/// `memory` is left null.
[[nodiscard]] std::optional<backend::Gemm::Matrix> as_blas_matrix(const core::Layout& layout);

/// The inputs of `node` are stored and pinned.
void start_product(Context& context, const Node& node, backend::Handle result);

/// What `explain` says of it.
[[nodiscard]] std::string describe_product(Context& context, const Node& node);

}  // namespace phalanx::exec
