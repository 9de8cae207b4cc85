// Loops over blocks of elements, each in the best instruction set that the processor has.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/operations.hpp"
#include "core/rounding.hpp"

namespace phalanx::backend::cpu {

/// Loops work in whole chunks of this many elements, so they may read and write up to the next multiple.
inline constexpr std::size_t kChunk = 16;
[[nodiscard]] constexpr std::size_t whole_chunks(std::size_t count) {
  return core::whole_units(count, kChunk);
}

inline constexpr std::size_t kCacheLine = 64;
/// Asks for a line in the second cache. The address may lie outside every array, where no pointer may point.
[[gnu::always_inline]] inline void prefetch(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

/// The chunk at element `i` starts at `data + (i & mask)`. So with a mask of 0, one chunk stands for all.
struct Input {
  const void* data = nullptr;
  std::size_t mask = 0;

  template <class T>
  [[nodiscard, gnu::always_inline]] const T* at(std::size_t i) const {
    return static_cast<const T*>(data) + (i & mask);
  }
};
inline constexpr std::size_t kVarying = ~std::size_t{0};

/// `out` may be one of the inputs, but may not overlap one otherwise.
using MapLoop = void (*)(void* out, const std::array<Input, 3>& in, std::size_t count);

/// Null where there is no single loop; `Map` then joins several. Wide dtypes have all their operations and
/// casts. Narrow ones have Where, the casts to and from their widened dtype, those from floats, and what
/// `half_loop` gives.
[[nodiscard]] MapLoop map_loop(core::Op op, DType operands, DType result);

/// Null unless `op` is a function that has a vector form for this dtype.
[[nodiscard]] MapLoop math_loop(core::Op op, DType dtype);

/// Null unless it is arithmetic on floats of 16 bits, or a cast between those and float32.
[[nodiscard]] MapLoop half_loop(core::Op op, DType operands, DType result);

/// `in` is `rows` rows of exactly `count` elements, end to end. Joins each into its element of `totals`. It
/// may read up to a chunk past the last. Reductions take no narrow dtype.
using FoldLoop = void (*)(void* totals, Input in, std::size_t count, std::size_t rows);
[[nodiscard]] FoldLoop fold_loop(core::Reduction reduction, DType dtype);

/// Joins `kStacked` runs of `count` elements, which start `stride` elements apart, into as many totals. A
/// thread gets more from memory by reading several runs at once. Null unless the dtype is a float.
inline constexpr std::int64_t kStacked = 4;
using StackLoop = void (*)(void* totals, const void* from, std::int64_t stride, std::size_t count);
[[nodiscard]] StackLoop stack_loop(core::Reduction reduction, DType dtype);

/// Where an element of `in` beats that of `best`, puts it there, and `position` into `positions`.
using ContestLoop = void (*)(void* best, std::int64_t* positions, Input in, std::int64_t position,
                             std::size_t count);
[[nodiscard]] ContestLoop contest_loop(core::Reduction reduction, DType dtype);

}  // namespace phalanx::backend::cpu
