// The kernel IR as CUDA C++, or as HIP, which differs only in a few helper functions.
#pragma once

#include <cstdint>
#include <string>

#include "kernel/ir.hpp"

namespace phalanx::kernel {

enum class Dialect : std::uint8_t { Cuda, Hip };

/// Source that includes no header. Contraction into fused multiply-adds must be off when it is compiled. The
/// kernel takes a pointer for each buffer that is not shared, then the parameters. In HIP, where a launch has
/// fewer than 2^32 threads, a last `unsigned` gives the index of the launch's first group.
///
/// A kernel that `starts_early`, which needs NVIDIA's sm_90, may be launched while the one before it runs. It
/// waits for that one's results itself, and then lets the next one start.
[[nodiscard]] std::string cuda_source(const ir::Program& program, Dialect dialect, bool starts_early = false);

/// The kernel's name in that source. It is an identifier of our own, whatever the program is called.
[[nodiscard]] std::string cuda_entry(const ir::Program& program);

/// The types and helper functions that the source uses.
[[nodiscard]] std::string cuda_prelude(Dialect dialect);

/// An operation on operands of one dtype, as a format string over its arguments and the result's type `{T}`.
[[nodiscard]] std::string cuda_spelling(core::Op op, DType operands, DType result);

}  // namespace phalanx::kernel
