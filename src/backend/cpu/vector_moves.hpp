// Moves of elements between memory and blocks, in vector code. `size` is that of an element, and strides
// count elements.
#pragma once

#include <cstddef>
#include <cstdint>

#include <hwy/detect_compiler_arch.h>

namespace phalanx::backend::cpu {

using ReadLoop = void (*)(void* out, const void* from, std::int64_t stride, std::size_t count);
/// The loop is for this stride alone.
[[nodiscard]] ReadLoop read_loop(std::size_t size, std::int64_t stride);

/// `out[j * pitch + i] = from[i * stride + j]`, for `i` below `count` and `j` below `depth`.
using TransposeLoop = void (*)(void* out, std::size_t pitch, const void* from, std::int64_t stride,
                               std::size_t count, std::size_t depth);
[[nodiscard]] TransposeLoop transpose_loop(std::size_t size);

/// Repeats each of `rows` elements `width` times. It may write up to a chunk past the end.
using ExpandLoop = void (*)(void* out, const void* from, std::size_t width, std::size_t rows);
[[nodiscard]] ExpandLoop expand_loop(std::size_t size);

/// Whether `stream` spares the reading of the lines that it writes.
inline constexpr bool kCanStream = HWY_ARCH_X86 != 0;
/// Copies past the caches. Other threads see the bytes once this one has called `end_streaming`.
void stream(void* to, const void* from, std::size_t bytes);
void end_streaming();

}  // namespace phalanx::backend::cpu
