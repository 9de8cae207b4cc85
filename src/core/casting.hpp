// What a cast means, for elements in host memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>

#include "core/halves.hpp"

namespace phalanx::core {

/// The type that stands for `T` in a loop. Compilers vectorize integers better than bools and structs.
template <class T>
using Stored =
    std::conditional_t<std::is_same_v<T, bool>, unsigned char, std::conditional_t<Half<T>, std::uint16_t, T>>;

/// Floats saturate as integers, and NaN gives 0. Integers wrap, and reach a half through float32.
template <class To, class From>
[[gnu::always_inline]] inline Stored<To> convert(Stored<From> a) {
  if constexpr (Half<From>) {
    return convert<To, float>(half_to_float<From>(a));
  } else if constexpr (Half<To>) {
    return round_to_half<To>(static_cast<std::conditional_t<std::is_integral_v<From>, float, From>>(a));
  } else if constexpr (std::is_same_v<To, bool>) {
    return a != 0;
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    constexpr auto kLow = static_cast<From>(Limits::min());
    constexpr From kHigh = 2 * static_cast<From>(std::uint64_t{1} << (Limits::digits - 1));
    if (a > kLow && a < kHigh) return static_cast<To>(a);
    return a > 0 ? Limits::max() : a < 0 ? Limits::min() : 0;
  } else {
    return static_cast<To>(a);
  }
}

/// Fills `out` with as many elements of `in`, as `astype` would. Neither has to be aligned, and any
/// byte but 0 is a true bool. Throws TypeError from complex to any real dtype but bool.
void cast_elements(std::span<std::byte> out, DType to, const void* in, DType from);

}  // namespace phalanx::core
