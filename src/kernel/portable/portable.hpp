// Rewrites programs in the kernel IR so that they need only what a shading language has.
#pragma once

#include <cstddef>
#include <span>

#include "kernel/ir.hpp"
#include "kernel/portable/arithmetic.hpp"

namespace phalanx::kernel::portable {

/// What a device has beyond the least.
struct Abilities {
  ArithmeticOptions arithmetic{};
  int subgroup_size = 1;
  bool float_atomics = false;  ///< Of float32, outside shared memory.
  bool wide_atomics = false;   ///< Of 64-bit integers. Atomics of float64 need them.
  std::size_t shared_bytes = 0;
  std::size_t part_bytes = 0;  ///< The most in one binding. A power of two.
};

/// Runs the passes below, in their order.
/// The result takes one more parameter, a uint32 that must be 0.
[[nodiscard]] ir::Program make_portable(const ir::Program& program, const Abilities& abilities,
                                        std::span<const int> parts);

/// Leaves only the primitives of Arithmetic and casts of narrow values, and adds the parameter that it needs.
/// The `number` of a cast of a half becomes its Nans.
[[nodiscard]] ir::Program expand_operations(const ir::Program& program, const Abilities& abilities);

/// Leaves no narrow value, and no buffer or parameter of bool. These are kept in words of uint32.
[[nodiscard]] ir::Program use_words(const ir::Program& program, const Abilities& abilities);

/// Leaves only the atomics that the abilities has, shuffles of 32-bit numbers, and no SubgroupSize.
[[nodiscard]] ir::Program emulate_cooperation(const ir::Program& program, const Abilities& abilities);

/// `parts` has a number for each buffer that is passed: 0 if it fits a binding, or else the count of its
/// consecutive parts that may be used. It becomes so many buffers, and part `p` is the one at `p` modulo the
/// count.
[[nodiscard]] ir::Program split_buffers(const ir::Program& program, const Abilities& abilities,
                                        std::span<const int> parts);

}  // namespace phalanx::kernel::portable
