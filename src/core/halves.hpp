// Conversions to and from the floats of 16 bits. They have no branches, so that loops over them vectorize.
#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>

#include <phalanx/dtype.hpp>

namespace phalanx::core {

template <class T>
concept Half = std::same_as<T, Float16> || std::same_as<T, BFloat16>;

/// Exact.
template <Half T>
[[gnu::always_inline]] inline float half_to_float(std::uint32_t bits) {
  if constexpr (std::same_as<T, BFloat16>) return std::bit_cast<float>(bits << 16U);
  const std::uint32_t magnitude = bits & 0x7FFFU;
  const std::uint32_t normal = (magnitude << 13U) + (magnitude >= 0x7C00U ? 224U << 23U : 112U << 23U);
  const auto tiny = std::bit_cast<std::uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
  return std::bit_cast<float>(((bits & 0x8000U) << 16U) | (magnitude < 0x400U ? tiny : normal));
}

/// The bits of the nearest `T`, or at a tie, of the even one.
template <Half T>
[[gnu::always_inline]] inline std::uint16_t round_to_half(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7FFFFFFFU;
  const bool nan = magnitude > 0x7F800000U;
  if constexpr (std::same_as<T, BFloat16>)
    return static_cast<std::uint16_t>((nan ? bits | 0x400000U : bits + 0x7FFFU + ((bits >> 16U) & 1U)) >>
                                      16U);
  const std::uint32_t normal = (magnitude - (112U << 23U) + 0xFFFU + ((bits >> 13U) & 1U)) >> 13U;
  // The last place of 0.5 is the smallest float16, so this sum does the rounding.
  const std::uint32_t tiny = std::bit_cast<std::uint32_t>(std::fabs(value) + 0.5F) - 0x3F000000U;
  const std::uint32_t number = magnitude < (113U << 23U) ? tiny : normal < 0x7C00U ? normal : 0x7C00U;
  return static_cast<std::uint16_t>(((bits >> 16U) & 0x8000U) | (nan ? 0x7E00U : number));
}

/// Rounds once: the float32 neighbour with an odd last bit rounds to a half as `value` itself would.
template <Half T>
[[gnu::always_inline]] inline std::uint16_t round_to_half(double value) {
  const auto near = static_cast<float>(value);
  const std::uint32_t overshot = std::fabs(double{near}) > std::fabs(value) ? 1 : 0;
  const std::uint32_t inexact = double{near} != value ? 1 : 0;
  return round_to_half<T>(std::bit_cast<float>((std::bit_cast<std::uint32_t>(near) - overshot) | inexact));
}

}  // namespace phalanx::core
