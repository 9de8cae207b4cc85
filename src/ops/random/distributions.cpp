#include "ops/random/distributions.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>

#include "ops/operands.hpp"

namespace phalanx::ops {
namespace {

template <class... Others>
Array on_words(core::Op op, const Array& first, const Others&... others) {
  const Operand leader(first);
  const std::array inputs{as_input(leader, DType::UInt64), as_input(others, DType::UInt64)...};
  return exec::apply(op, DType::UInt64, first.shape(), inputs);
}

/// Where in the stream the words of each value begin.
Array positions(const Draw& draw, int words) {
  return (cast(exec::iota(draw.device, draw.count), DType::UInt64) * words) + draw.start;
}

/// The word at each position is the lower half. If the position is even, the next word is the upper half.
Array bits_at(const Draw& draw, const Array& position) {
  return on_words(core::Op::Philox, position, draw.stream, draw.seed);
}

}  // namespace

int uniform_words(DType dtype) { return dtype == DType::Float64 ? 2 : 1; }

int normal_words(DType dtype) { return 2 * uniform_words(dtype); }

// Every step is exact, so no device can round it differently, or up to 1.
Array uniform_values(const Draw& draw, DType dtype) {
  const int words = uniform_words(dtype);
  const int kept = significant_bits(dtype);
  const Array bits =
      astype(bits_at(draw, positions(draw, words)), words == 1 ? DType::UInt32 : DType::UInt64, false);
  return astype(cast(bits >> ((32 * words) - kept), core::widened(dtype)) * std::ldexp(1.0, -kept), dtype,
                false);
}

// Box and Muller's method. The sine of half a turn around 0 has the distribution of the cosine of a whole
// one, and stays accurate where it is small.
Array normal_values(const Draw& draw, DType dtype, double variance) {
  const bool single = dtype != DType::Float64;
  const DType real = core::widened(dtype);
  const double unit = std::ldexp(1.0, single ? -32 : -64);
  const Array position = positions(draw, normal_words(dtype));
  const Array bits = bits_at(draw, position);
  const Array first = single ? cast(bits, DType::UInt32) : bits;
  const Array second =
      single ? cast(bits >> 32, DType::Int32) : cast(bits_at(draw, position + 2), DType::Int64);
  const Array radius = sqrt(log((cast(first, real) + 0.5) * unit) * (-2 * variance));
  return astype(radius * sin(cast(second, real) * (std::numbers::pi * unit)), dtype, false);
}

// A fraction of 128 bits times the size of the range. Rejecting some draws instead would tie the position of
// each value to those before it.
Array integer_values(const Draw& draw, std::uint64_t largest) {
  const Array position = positions(draw, kIntegerWords);
  Array upper = bits_at(draw, position + 2);
  if (largest == std::numeric_limits<std::uint64_t>::max()) return upper;
  const Operand size(largest + 1);
  const Array carried = on_words(core::Op::MultiplyHigh, bits_at(draw, position), size);
  const Array overflows = (upper * size) + carried < carried;
  return on_words(core::Op::MultiplyHigh, upper, size) + overflows;
}

}  // namespace phalanx::ops
