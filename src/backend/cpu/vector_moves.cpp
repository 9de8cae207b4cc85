#include "backend/cpu/vector_moves.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include <hwy/cache_control.h>

#include "backend/cpu/targets.hpp"
#include "backend/cpu/vector_ops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/vector_moves.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace phalanx::backend::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int kAny = 0;

// `T` only gives the size. A stride that the compiler knows becomes shuffles.
template <class T, int kStride>
void read(void* __restrict out, const void* __restrict from, std::int64_t stride, std::size_t count) {
  if (kStride != kAny) stride = kStride;
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(count); ++i)
    static_cast<T*>(out)[i] = static_cast<const T*>(from)[i * stride];
}

template <class T>
ReadLoop read_of(std::int64_t stride) {
  switch (stride) {
    case 1: return read<T, 1>;
    case 2: return read<T, 2>;
    case 3: return read<T, 3>;
    case 4: return read<T, 4>;
    default: return read<T, kAny>;
  }
}

/// Transposes a square whose rows have 16 bytes.
template <class T>
HWY_INLINE void transpose_square(T* out, std::size_t pitch, const T* from, std::int64_t stride) {
  constexpr std::size_t kSide = 16 / sizeof(T);
#if HWY_TARGET == HWY_SCALAR
  for (std::size_t j = 0; j < kSide; ++j) read<T, kAny>(out + (j * pitch), from + j, stride, kSide);
#else
  const hn::Full128<T> d;
  std::array<hn::Vec<decltype(d)>, kSide> rows;
  for (std::size_t i = 0; i < kSide; ++i)
    rows[i] = hn::LoadU(d, from + (static_cast<std::int64_t>(i) * stride));
  // Each perfect shuffle moves one bit of the row's number into that of the column.
  for (std::size_t round = 1; round < kSide; round *= 2) {
    const auto before = rows;
    for (std::size_t i = 0; i < kSide / 2; ++i) {
      rows[2 * i] = hn::InterleaveLower(d, before[i], before[i + (kSide / 2)]);
      rows[(2 * i) + 1] = hn::InterleaveUpper(d, before[i], before[i + (kSide / 2)]);
    }
  }
  for (std::size_t j = 0; j < kSide; ++j) hn::StoreU(rows[j], d, out + (j * pitch));
#endif
}

template <class T>
void transpose(void* out, std::size_t pitch, const void* from, std::int64_t stride, std::size_t count,
               std::size_t depth) {
  constexpr std::size_t kSide = 16 / sizeof(T);
  // The hardware cannot foresee these reads.
  constexpr std::size_t kAhead = 16;
  auto* target = static_cast<T*>(out);
  const auto source = [&](std::size_t i, std::size_t j) {
    return static_cast<const T*>(from) + (static_cast<std::int64_t>(i) * stride) + j;
  };
  const std::size_t whole_count = count / kSide * kSide;
  const std::size_t whole_depth = depth / kSide * kSide;
  for (std::size_t i = 0; i < whole_count; i += kSide) {
    for (std::size_t j = 0; j < whole_depth; j += kSide) {
      if (j * sizeof(T) % kCacheLine == 0 && i + kAhead + kSide <= count) {
        for (std::size_t k = 0; k < kSide; ++k)
          prefetch(reinterpret_cast<std::uintptr_t>(source(i + kAhead + k, j)));
      }
      transpose_square(target + (j * pitch) + i, pitch, source(i, j), stride);
    }
  }
  const ReadLoop read_rest = read_of<T>(stride);
  for (std::size_t j = 0; j < depth; ++j) {
    const std::size_t done = j < whole_depth ? whole_count : 0;
    if (done < count) read_rest(target + (j * pitch) + done, source(done, j), stride, count - done);
  }
}

template <class T>
void expand(void* out, const void* from, std::size_t width, std::size_t rows) {
  const hn::CappedTag<T, kChunk> d;
  for (std::size_t row = 0; row < rows; ++row) {
    const auto value = hn::Set(d, static_cast<const T*>(from)[row]);
    for (std::size_t j = 0; j < width; j += hn::Lanes(d))
      hn::StoreU(value, d, static_cast<T*>(out) + (row * width) + j);
  }
}

void stream_lines(void* to, const void* from, std::size_t bytes) {
  using Word = std::uint32_t;
  const hn::CappedTag<Word, kCacheLine / sizeof(Word)> d;
  auto* target = static_cast<std::byte*>(to);
  const auto* source = static_cast<const std::byte*>(from);
  // Part of a line is slow to stream.
  const std::size_t head = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % kCacheLine);
  const std::size_t tail = bytes - ((bytes - head) % kCacheLine);
  if (head > 0) std::memcpy(target, source, head);
  for (std::size_t i = head; i < tail; i += hn::Lanes(d) * sizeof(Word))
    hn::Stream(hn::LoadU(d, reinterpret_cast<const Word*>(source + i)), d,
               reinterpret_cast<Word*>(target + i));
  if (tail < bytes) std::memcpy(target + tail, source + tail, bytes - tail);
}

ReadLoop find_read(std::size_t size, std::int64_t stride) {
  return core::dispatch_size(size, [=]<class T>(T) { return read_of<T>(stride); });
}

ExpandLoop find_expand(std::size_t size) {
  return core::dispatch_size(size, []<class T>(T) -> ExpandLoop { return expand<T>; });
}

TransposeLoop find_transpose(std::size_t size) {
  return core::dispatch_size(size, []<class T>(T) -> TransposeLoop { return transpose<T>; });
}

}  // namespace
}  // namespace phalanx::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace phalanx::backend::cpu {

HWY_EXPORT(stream_lines);
HWY_EXPORT(find_read);
HWY_EXPORT(find_expand);
HWY_EXPORT(find_transpose);

ReadLoop read_loop(std::size_t size, std::int64_t stride) {
  return HWY_DYNAMIC_DISPATCH(find_read)(size, stride);
}

TransposeLoop transpose_loop(std::size_t size) { return HWY_DYNAMIC_DISPATCH(find_transpose)(size); }

ExpandLoop expand_loop(std::size_t size) { return HWY_DYNAMIC_DISPATCH(find_expand)(size); }

void stream(void* to, const void* from, std::size_t bytes) {
  HWY_DYNAMIC_DISPATCH(stream_lines)(to, from, bytes);
}

void end_streaming() { hwy::FlushStream(); }

}  // namespace phalanx::backend::cpu
#endif
