// The kernel IR as WGSL, with wgpu's extensions for 64-bit numbers and subgroups.
#pragma once

#include <string>
#include <string_view>

#include "kernel/ir.hpp"

namespace phalanx::kernel {

/// What differs between the drivers that WGSL is translated for.
struct WgslDialect {
  int subgroup_size = 1;            ///< The driver's may be any multiple of it.
  bool component_stores = false;    ///< Storing one component of a vector leaves the others to other threads.
  bool spurious_failures = true;    ///< A compare-and-exchange may fail though the values are equal.
  bool loops_are_rationed = false;  ///< The driver ends a thread's loops early once they have run for long.
  /// Mesa 22 miscompiles a comparison with a constant if it can see that the other side was extended. Hiding
  /// that makes the products in index arithmetic several times as dear.
  bool hides_extensions = true;
};

inline constexpr std::string_view kWgslEntry = "main";

/// Source for a program that has been made portable. Its bindings are the buffers that are not shared; a
/// uniform with each parameter in 8 bytes, and after them the number of groups; and if loops are rationed, a
/// uint32 that becomes 1 if one was cut short. The groups may be laid out in two dimensions, with some to
/// spare.
[[nodiscard]] std::string wgsl_source(const ir::Program& program, const WgslDialect& dialect);

[[nodiscard]] std::string_view wgsl_type(DType dtype);

/// A primitive operation on operands of one dtype, as a format string over its arguments. It may use `zero`,
/// a uint32 that the compiler cannot know.
[[nodiscard]] std::string wgsl_spelling(core::Op op, DType operands, DType result,
                                        const WgslDialect& dialect);

}  // namespace phalanx::kernel
