#include "backend/cpu/elements.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "backend/cpu/scalar_math.hpp"

namespace phalanx::backend::cpu {
namespace {

// Going through memcpy lets an integer type carry a float.
template <class T>
T get(const void* data, std::int64_t index) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(data) + (index * std::int64_t{sizeof(T)}), sizeof value);
  return value;
}

template <class T>
T get(const Input& in, std::int64_t index) {
  return get<T>(in.data, index & static_cast<std::int64_t>(in.mask));
}

template <class T>
void put(void* data, std::int64_t index, T value) {
  std::memcpy(static_cast<std::byte*>(data) + (index * std::int64_t{sizeof(T)}), &value, sizeof value);
}

template <class Function>
void repeat(std::size_t count, Function function) {
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(count); ++i) function(i);
}

}  // namespace

void fill(void* out, std::size_t size, core::Bits value, std::size_t count) {
  core::dispatch_size(size, [=]<class T>(T) {
    repeat(count, [=](std::int64_t i) { put(out, i, core::from_bits<T>(value)); });
  });
}

void spread(void* chunk, std::size_t size) {
  core::dispatch_size(size, [=]<class T>(T) {
    const T value = get<T>(chunk, 0);
    repeat(kChunk, [=](std::int64_t i) { put(chunk, i, value); });
  });
}

core::Bits element(const void* data, std::size_t size, std::size_t index) {
  return core::dispatch_size(
      size, [=]<class T>(T) { return core::to_bits(get<T>(data, static_cast<std::int64_t>(index))); });
}

void write_strided(void* to, std::size_t size, std::int64_t stride, Input in, std::size_t count) {
  if (stride == 1 && in.mask == kVarying) {
    std::memmove(to, in.data, count * size);
  } else if (stride == 1) {
    fill(to, size, element(in.data, size), count);
  } else {
    core::dispatch_size(size, [=]<class T>(T) {
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < static_cast<std::int64_t>(count); ++i) put(to, i * stride, get<T>(in, i));
    });
  }
}

void copy_rows(std::byte* to, std::int64_t to_pitch, const std::byte* from, std::int64_t from_pitch,
               std::size_t bytes, std::size_t rows) {
  constexpr std::size_t kMove = 32;
  repeat(rows, [=](std::int64_t row) {
    std::byte* target = to + (row * to_pitch);
    const std::byte* source = from + (row * from_pitch);
    if (bytes < kMove) return void(std::memcpy(target, source, bytes));
    // The rows are too short to be worth a call each. The last move overlaps the one before.
    for (std::size_t i = 0; i < bytes; i += kMove) {
      const std::size_t at = std::min(i, bytes - kMove);
      std::memcpy(target + at, source + at, kMove);
    }
  });
}

void repeat_row(std::byte* data, std::size_t bytes, std::size_t rows) {
  for (std::size_t done = 1; done < rows; done *= 2)
    std::memcpy(data + (done * bytes), data, std::min(done, rows - done) * bytes);
}

void read_indexed(void* out, std::size_t size, const void* from, const Indexed& at, std::size_t count) {
  core::dispatch_size(size, [=]<class T>(T) {
    repeat(count, [=](std::int64_t i) {
      put(out, i, get<T>(from, (i * at.stride) + (get<std::int64_t>(at.indices, i) * at.scale)));
    });
  });
}

void add_indexed(void* to, DType dtype, const Indexed& at, Input in, std::size_t count) {
  core::dispatch_widened(dtype, [=]<class T>(T) {
    repeat(count, [=](std::int64_t i) {
      const std::int64_t place = (i * at.stride) + (get<std::int64_t>(at.indices, i) * at.scale);
      put(to, place, static_cast<T>(compute<Op::Add>(get<T>(to, place), get<T>(in, i))));
    });
  });
}

std::int64_t check_indices(std::int64_t* out, Input in, DType dtype, std::int64_t extent, std::size_t count) {
  std::int64_t bad = 0;
  repeat(count, [&](std::int64_t i) {
    const std::int64_t given = dtype == DType::Int32 ? get<std::int32_t>(in, i) : get<std::int64_t>(in, i);
    const bool inside = given >= -extent && given < extent;
    out[i] = !inside ? 0 : given < 0 ? given + extent : given;
    if (!inside && bad == 0) bad = given;
  });
  return bad;
}

std::size_t find(Input in, DType dtype, core::Bits value, std::size_t count) {
  return core::dispatch_widened(dtype, [=]<class T>(T) {
    const T wanted = core::from_bits<T>(value);
    const auto matches = [=](const void* chunk, std::size_t j) {
      const T next = get<T>(chunk, static_cast<std::int64_t>(j));
      return either(next == wanted, is_nan(next));
    };
    std::size_t i = 0;
    // Counting a whole chunk's matches vectorizes.
    for (; i + kChunk < count; i += kChunk) {
      int found = 0;
#pragma GCC unroll 4
      for (std::size_t j = 0; j < kChunk; ++j) found += matches(in.at<T>(i), j) ? 1 : 0;
      if (found != 0) break;
    }
    while (i + 1 < count && !matches(in.at<T>(i), 0)) ++i;
    return i;
  });
}

}  // namespace phalanx::backend::cpu
