#include "kernel/portable/quadrants.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "kernel/portable/coefficients.hpp"
#include "kernel/portable/float_bits.hpp"

namespace phalanx::kernel::portable {
namespace {

constexpr std::size_t kWindowWords = 3;

Term low_half(Term a) { return a & ((std::uint64_t{1} << (a.width() / 2)) - 1); }
Term high_half(Term a) { return a >> (a.width() / 2); }

/// The word that `a * b` overflows into.
Term multiply_high(Term a, Term b) {
  const Term first = (high_half(a) * low_half(b)) + high_half(low_half(a) * low_half(b));
  const Term second = (low_half(a) * high_half(b)) + low_half(first);
  return (high_half(a) * high_half(b)) + high_half(first) + high_half(second);
}

/// The first words of 2 / pi, with the point after the first word, in the dtype of `model`.
std::vector<Term> two_over_pi(Term model, std::size_t count) {
  std::vector<Term> words;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t word =
        model.width() == 64 ? kTwoOverPi.at(i) : kTwoOverPi.at((i + 1) / 2) >> (i % 2 * 32);
    words.push_back(Operand(word).like(model));
  }
  return words;
}

/// The words that start at the bit `position` of those, which is at most `last`. The IR has no constant
/// arrays, so this is a shifter with a stage for each bit of the position.
std::vector<Term> window(Term position, int last) {
  const int width = position.width();
  const auto last_word = static_cast<std::size_t>(last / width);
  std::vector<Term> words = two_over_pi(position, last_word + kWindowWords + 1);
  for (std::size_t step = std::bit_floor(last_word); step > 0; step /= 2) {
    const Term moves = (position & (step * static_cast<std::size_t>(width))) != 0;
    for (std::size_t i = 0; i < std::min(step + kWindowWords, words.size() - step); ++i)
      words[i] = where(moves, words[i + step], words[i]);
  }
  const Term shift = position & (width - 1);
  for (std::size_t i = 0; i < kWindowWords; ++i)
    words[i] = (words[i] << shift) | ((words[i + 1] >> 1) >> ((width - 1) - shift));
  return words;
}

// Payne and Hanek's method. The bits of 2 / pi before the window would only add whole turns, and those after
// it are too small to matter even for the floats that are nearest to an axis.
Angle reduce_by_bits(Term x) {
  const Format format(x);
  const int width = x.width();
  const auto [significand, exponent] = decompose_to_integer(x);
  const std::vector<Term> bits =
      window((exponent + (width - 2)).as_unsigned(), format.bias - format.fraction + width - 2);
  const Term carried = multiply_high(significand, bits[2]);
  const Term low = (significand * bits[1]) + carried;
  const Term high =
      (significand * bits[0]) + multiply_high(significand, bits[1]) + (low < carried).cast(low.dtype());

  // The point of the product is after its first two bits. Half words convert to floats exactly.
  const Term fraction = ((high << 2).as_signed() >> 2);
  const auto part = [&](Term half, int place) {
    return half.cast(x.dtype()) * std::ldexp(1, 2 - (place * width / 2));
  };
  Pair sum = exact_sum(part(high_half(fraction), 1), part(low_half(fraction), 2));
  for (const Term next : {part(high_half(low), 3), part(low_half(low), 4)}) {
    const Pair longer = exact_sum(sum.high, next);
    sum = {longer.high, sum.low + longer.low};
  }
  return {(high - fraction.as_unsigned()) >> (width - 2), sum * pair_like(x, kHalfPi)};
}

}  // namespace

// Cody and Waite's method serves while the products with the first two pieces are exact, and the rest is
// large beside the error of the third.
Angle reduce_angle(Term x) {
  x = magnitude(x).as_float();
  const int half = (Format(x).fraction + 1) / 2;
  const std::span<const double> pieces = kHalfPiPieces.like(x);
  const Term steps = primitive(core::Op::Round, x * (2 * std::numbers::inv_pi));
  const Term near = multiply_add(steps, -pieces[1], pin(multiply_add(steps, -pieces[0], x)));
  const Pair rest = exact_sum(near, steps * -pieces[2]);
  const Term is_hard =
      (steps >= std::ldexp(1, half)) | (abs(rest.high) < steps * std::ldexp(1, 4 - (2 * half)));
  const std::vector<Term> parts = rarely(is_hard, {steps.cast(x.as_unsigned().dtype()), rest.high, rest.low},
                                         {x}, [](std::span<const Term> in) {
                                           const Angle angle = reduce_by_bits(in[0]);
                                           const Pair normal = exact_sum(angle.rest.high, angle.rest.low);
                                           return std::vector{angle.quadrant, normal.high, normal.low};
                                         });
  return {parts[0], {parts[1], parts[2]}};
}

}  // namespace phalanx::kernel::portable
