// Moving elements of any dtype between memory and blocks. `size` is that of an element; strides count
// elements.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/cpu/vector_ops.hpp"

namespace phalanx::backend::cpu {

void fill(void* out, std::size_t size, core::Bits value, std::size_t count);
/// Repeats the first element of a chunk all through it.
void spread(void* chunk, std::size_t size);
[[nodiscard]] core::Bits element(const void* data, std::size_t size, std::size_t index = 0);

void write_strided(void* to, std::size_t size, std::int64_t stride, Input in, std::size_t count);

/// `rows` runs of `bytes`, which lie so many bytes apart on each side.
void copy_rows(std::byte* to, std::int64_t to_pitch, const std::byte* from, std::int64_t from_pitch,
               std::size_t bytes, std::size_t rows);
/// Repeats the first `bytes` until there are `rows` of them.
void repeat_row(std::byte* data, std::size_t bytes, std::size_t rows);

/// Element `i` lies `i * stride + indices[i] * scale` from the start. The indices are int64.
struct Indexed {
  std::int64_t stride;
  Input indices;
  std::int64_t scale;
};
void read_indexed(void* out, std::size_t size, const void* from, const Indexed& at, std::size_t count);
/// `dtype` is not narrow, here and below.
void add_indexed(void* to, DType dtype, const Indexed& at, Input in, std::size_t count);

/// Brings int32 or int64 indices into [0, extent), and gives one that is out of range, or 0.
[[nodiscard]] std::int64_t check_indices(std::int64_t* out, Input in, DType dtype, std::int64_t extent,
                                         std::size_t count);

/// The first of `count` elements that equals `value`, where NaN equals NaN. There must be one.
[[nodiscard]] std::size_t find(Input in, DType dtype, core::Bits value, std::size_t count);

}  // namespace phalanx::backend::cpu
