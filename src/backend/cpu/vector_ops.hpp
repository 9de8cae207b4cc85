// Loops over blocks of elements, each in the best instruction set that the processor has.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/operations.hpp"

namespace phalanx::backend::cpu {

/// Loops work in whole chunks of this many elements, so they may read and write up to the next multiple.
inline constexpr std::size_t kChunk = 16;

/// The chunk at element `i` starts at `data + (i & mask)`. So with a mask of 0, one chunk stands for all.
struct Input {
  const void* data = nullptr;
  std::size_t mask = 0;
};
inline constexpr std::size_t kVarying = ~std::size_t{0};

/// `out` may be one of the inputs, but may not overlap one otherwise.
using MapLoop = void (*)(void* out, const std::array<Input, 3>& in, std::size_t count);

/// Null where there is no single loop; `Map` then joins several. Wide dtypes have all their operations and
/// casts. Narrow ones have Where, the casts to and from their widened dtype, and those from floats.
[[nodiscard]] MapLoop map_loop(core::Op op, DType operands, DType result);

/// Null unless `op` is a function that has a vector form for this dtype.
[[nodiscard]] MapLoop math_loop(core::Op op, DType dtype);

/// Joins exactly `count` elements, and `so_far`. Reductions take no narrow dtype.
using FoldLoop = core::Bits (*)(Input in, std::size_t count, core::Bits so_far);
[[nodiscard]] FoldLoop fold_loop(core::Reduction reduction, DType dtype);

/// Where an element of `in` beats that of `best`, puts it there, and `position` into `positions`.
using ContestLoop = void (*)(void* best, std::int64_t* positions, Input in, std::int64_t position,
                             std::size_t count);
[[nodiscard]] ContestLoop contest_loop(core::Reduction reduction, DType dtype);

}  // namespace phalanx::backend::cpu
