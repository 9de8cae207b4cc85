// The kernel IR as CUDA C++.
#pragma once

#include <string>
#include <string_view>

#include "kernel/ir.hpp"

namespace phalanx::kernel {

/// Source that includes no header. The kernel has the program's name, and takes a pointer for each buffer
/// that is not shared, then the parameters. Contraction into fused multiply-adds must be off when it is
/// compiled.
[[nodiscard]] std::string cuda_source(const ir::Program& program);

/// The helper functions that the spellings below call.
[[nodiscard]] std::string_view cuda_prelude();

/// An operation on operands of one dtype, as a format string over its arguments and the result's type `{T}`.
[[nodiscard]] std::string cuda_spelling(core::Op op, DType operands, DType result);

}  // namespace phalanx::kernel
