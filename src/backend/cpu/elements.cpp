#include "backend/cpu/elements.hpp"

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

core::Bits element(const void* data, std::size_t size, std::size_t index) {
  return core::dispatch_size(
      size, [=]<class T>(T) { return core::to_bits(get<T>(data, static_cast<std::int64_t>(index))); });
}

void read_strided(void* out, std::size_t size, const void* from, std::int64_t stride, std::size_t count) {
  if (stride == 1) {
    std::memcpy(out, from, count * size);
    return;
  }
  core::dispatch_size(size, [=]<class T>(T) {
    repeat(count, [=](std::int64_t i) { put(out, i, get<T>(from, i * stride)); });
  });
}

void write_strided(void* to, std::size_t size, std::int64_t stride, Input in, std::size_t count) {
  if (stride == 1 && in.mask == kVarying) {
    std::memmove(to, in.data, count * size);
  } else if (stride == 1) {
    fill(to, size, element(in.data, size), count);
  } else {
    core::dispatch_size(size, [=]<class T>(T) {
      repeat(count, [=](std::int64_t i) { put(to, i * stride, get<T>(in, i)); });
    });
  }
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
    std::size_t i = 0;
    for (; i + 1 < count; ++i) {
      const T next = get<T>(in, static_cast<std::int64_t>(i));
      if (next == wanted || is_nan(next)) break;
    }
    return i;
  });
}

}  // namespace phalanx::backend::cpu
