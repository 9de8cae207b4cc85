// From the words of a stream to values. The results are a lasting promise, which docs/random.md spells out.
#pragma once

#include <cstdint>

#include <phalanx/array.hpp>

namespace phalanx::ops {

/// The part of a stream that one call has taken. Its values are a pending vector, and a pure function of the
/// three operands. Each is a uint64, which kernels take as an argument, or an array of one, which they read
/// when they run: so work that is replayed can keep its counter on the device.
struct Draw {
  Device device;
  std::int64_t count;
  Operand seed;
  Operand stream;
  Operand start;  ///< The position of its first word, which begins a block.
};

/// The 32-bit words that each value takes. Here and below, `dtype` is a real float.
[[nodiscard]] int uniform_words(DType dtype);
[[nodiscard]] int normal_words(DType dtype);
inline constexpr int kIntegerWords = 4;

[[nodiscard]] Array uniform_values(const Draw& draw, DType dtype);
[[nodiscard]] Array normal_values(const Draw& draw, DType dtype, double variance);
/// From 0 to `largest`, as uint64.
[[nodiscard]] Array integer_values(const Draw& draw, std::uint64_t largest);

}  // namespace phalanx::ops
