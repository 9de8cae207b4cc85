#include "core/casting.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/dtypes.hpp"

namespace phalanx::core {
namespace {

using Loop = void (*)(std::byte* out, const std::byte* in, std::size_t count);

template <class To, class From>
void cast_loop(std::byte* out, const std::byte* in, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    Stored<From> value{};
    std::memcpy(&value, in + (i * sizeof value), sizeof value);
    if constexpr (std::is_same_v<From, bool>) value = value != 0;
    const Stored<To> result = convert<To, From>(value);
    std::memcpy(out + (i * sizeof result), &result, sizeof result);
  }
}

/// Holds every value of `T`. Going through one of three types saves a loop for each pair of dtypes.
template <class T>
using Widest = std::conditional_t<!std::is_integral_v<T>, double,
                                  std::conditional_t<std::is_same_v<T, std::uint64_t>, T, std::int64_t>>;

void cast_complex(std::span<std::byte> out, DType to, const std::byte* in, DType from) {
  if (is_complex(from) && is_complex(to)) return cast_elements(out, real_dtype(to), in, real_dtype(from));
  if (is_complex(from)) {
    if (to != DType::Bool) refuse_complex(to);
    for (std::size_t i = 0; i < out.size(); ++i)
      out[i] = static_cast<std::byte>(read_element(in + (i * itemsize(from)), from).as<bool>());
    return;
  }
  // The real parts go to the second half, and spread out from the front, where none is overwritten unread.
  const std::span<std::byte> parts = out.last(out.size() / 2);
  cast_elements(parts, real_dtype(to), in, from);
  const std::size_t size = itemsize(to) / 2;
  for (std::size_t at = 0; at < parts.size(); at += size) {
    std::memmove(&out[2 * at], &parts[at], size);
    std::memset(&out[(2 * at) + size], 0, size);
  }
}

}  // namespace

void cast_elements(std::span<std::byte> out, DType to, const void* in, DType from) {
  if (is_complex(to) || is_complex(from))
    return cast_complex(out, to, static_cast<const std::byte*>(in), from);
  const auto [widen, narrow] = dispatch(from, [&]<class From>(From) {
    return std::array<Loop, 2>{cast_loop<Widest<From>, From>, dispatch(to, []<class To>(To) -> Loop {
                                 return cast_loop<To, Widest<From>>;
                               })};
  });
  constexpr std::size_t kPiece = 1024;
  std::array<std::byte, kPiece * sizeof(double)> wide;
  const std::size_t count = out.size() / itemsize(to);
  for (std::size_t done = 0; done < count; done += kPiece) {
    const std::size_t length = std::min(kPiece, count - done);
    widen(wide.data(), static_cast<const std::byte*>(in) + (done * itemsize(from)), length);
    narrow(out.data() + (done * itemsize(to)), wide.data(), length);
  }
}

}  // namespace phalanx::core
