#!/usr/bin/env python3
"""Prints src/kernel/portable/coefficients.hpp, before clang-format. Needs mpmath."""

import mpmath as mp

mp.mp.prec = 256
PRECISIONS = (24, 53)
GRID = 1500


def rounded(x, bits):
    with mp.workprec(bits):
        return +x


def minimax(points, count):
    """Remez's exchange. Each point is (x, wanted value, weight). Gives the terms and the weighted error."""
    chosen = [round((i + 0.4) * len(points) / (count + 1)) for i in range(count + 1)]
    for _ in range(30):
        reference = [points[i] for i in chosen]
        rows = [[x**k for k in range(count)] + [(-1) ** i / w] for i, (x, _, w) in enumerate(reference)]
        *terms, level = mp.lu_solve(rows, [y for _, y, _ in reference])
        errors = [w * (mp.polyval(terms[::-1], x) - y) for x, y, w in points]
        if max(map(abs, errors)) < 1.01 * abs(level):
            return terms, abs(level)
        chosen = [0]
        for i, error in enumerate(errors):
            if error * errors[chosen[-1]] < 0:
                chosen.append(i)
            elif abs(error) > abs(errors[chosen[-1]]):
                chosen[-1] = i
        while len(chosen) > count + 1:
            chosen.pop(0 if abs(errors[chosen[0]]) < abs(errors[chosen[-1]]) else -1)
    raise ArithmeticError("the exchange does not converge")


def polynomial(name, comment, low, high, counts, function, weight):
    """`weight` turns an error of the polynomial into a relative error of the result that it is part of."""
    fits, errors = [], []
    for bits, count, end in zip(
        PRECISIONS, counts, high if isinstance(high, tuple) else (high, high), strict=True
    ):
        xs = [low + (end - low) * mp.sin(mp.pi * (i + 0.5) / GRID / 2) ** 2 for i in range(GRID)]
        # The weights hold only for small errors of the polynomial, which this floor ensures.
        least = mp.ldexp(4, -bits)
        terms, error = minimax([(x, function(x), max(weight(x), least)) for x in xs], count)
        fits.append([rounded(term, bits) for term in terms])
        errors.append(f"{float(error * 2**bits):.2f}")
    table(name, f"{comment} Errors: {' and '.join(errors)}.", fits)


def pieces(name, comment, value, places):
    """`places` gives, for a precision, the bits after the point of each piece but the last."""
    lists = []
    for bits in PRECISIONS:
        parts = []
        for place in places(bits):
            parts.append(mp.nint((value - sum(parts)) * 2**place) / 2**place)
        lists.append([*parts, rounded(value - sum(parts), bits)])
    table(name, comment, lists)


def pair(name, comment, value):
    pieces(name, comment, value, lambda bits: [bits - mp.frexp(value)[1]])


def table(name, comment, lists):
    def spell(x):
        digits, exponent = float(x).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}"

    single, double = ("{" + ", ".join(map(spell, numbers)) + "}" for numbers in lists)
    print(f"/// {comment}\ninline constexpr Table {name}{{{single}, {double}}};\n")


def of_root(function):
    return lambda z: function(mp.sqrt(z))


def odd(name, function, high, counts):
    polynomial(
        f"k{name.title()}",
        f"{name}(x) = x + x z P(z), with z = x^2, for |x| <= {float(high):.3g}.",
        0,
        high**2,
        counts,
        of_root(lambda x: (function(x) - x) / x**3),
        of_root(lambda x: x**3 / function(x)),
    )


def print_polynomials():
    reach = mp.mpf(0.3472)
    polynomial(
        "kExp",
        "exp(r) = 1 + r + r^2 P(r), for |r| <= log(2) / 2.",
        -reach,
        reach,
        (5, 11),
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: abs(r**2 / mp.expm1(r)),
    )
    reach = mp.mpf(0.1716) ** 2
    polynomial(
        "kLog",
        "log((1 + s) / (1 - s)) = 2 s + s z P(z), with z = s^2, for |s| <= 0.172.",
        0,
        reach,
        (3, 7),
        of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3),
        lambda z: z / 2,
    )
    polynomial(
        "kPreciseLog",
        "The same is 2 s + s z (2/3 + z P(z)), as if magnified 1024 times by pow.",
        0,
        reach,
        (3, 7),
        of_root(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5),
        lambda z: 512 * z**2,
    )
    reach = mp.mpf(0.79)
    odd("sin", mp.sin, reach, (3, 6))
    polynomial(
        "kCos",
        "cos(x) = 1 - z / 2 + z^2 P(z), likewise.",
        0,
        reach**2,
        (3, 6),
        of_root(lambda x: (mp.cos(x) - 1 + x**2 / 2) / x**4),
        of_root(lambda x: x**4 / mp.cos(x)),
    )
    odd("asin", mp.asin, mp.mpf(0.5), (5, 12))
    odd("atan", mp.atan, mp.mpf(1), (8, 20))
    polynomial(
        "kErf",
        "erf(x) = x + x P(x^2), for |x| <= 1.",
        0,
        1,
        (7, 12),
        of_root(lambda x: mp.erf(x) / x - 1),
        of_root(lambda x: x / mp.erf(x)),
    )
    polynomial(
        "kErfTail",
        "erf(1 + t) = 1 - exp(P(t)), for t up to 3 in float32 and 5 in float64.",
        0,
        (3, 5),
        (6, 18),
        lambda t: mp.log(mp.erfc(1 + t)),
        lambda t: mp.erfc(1 + t) / mp.erf(1 + t),
    )


def print_constants():
    pair("kTwoThirds", "2 / 3. This and the next three are a rounded value and the rest.", mp.mpf(2) / 3)
    pair("kHalfPi", "pi / 2.", mp.pi / 2)
    pair("kLog2OfE", "1 / log(2).", 1 / mp.ln2)
    pair("kLog10OfE", "1 / log(10).", 1 / mp.ln10)
    pieces(
        "kLogOf2",
        "log(2), in two pieces. The first times any exponent is exact.",
        mp.ln2,
        lambda bits: [bits - (9 if bits == 24 else 12)],
    )
    pieces(
        "kHalfPiPieces",
        "pi / 2, in three pieces. The first two have half the bits of a significand.",
        mp.pi / 2,
        lambda bits: [bits // 2 - 1, bits // 2 * 2],
    )
    count = 20
    with mp.workprec(64 * count + 64):
        bits = int(mp.floor(2 ** (64 * (count - 1)) * 2 / mp.pi))
    words = ", ".join(f"{bits >> (64 * i) & (2**64 - 1):#018x}" for i in reversed(range(count)))
    print("/// 2 / pi, with the point after the first word.")
    print(f"inline constexpr std::array<std::uint64_t, {count}> kTwoOverPi{{{words}}};\n")


print("""\
// Made by scripts/fit-coefficients.py. The polynomials are minimax fits by Remez's exchange in 256 bits,
// lowest power first. Their errors are relative to the result, before any rounding, in 2^-24 and 2^-53.
#pragma once

#include <array>
#include <cstdint>

#include "kernel/portable/table.hpp"

namespace phalanx::kernel::portable {
""")
print_polynomials()
print_constants()
print("}  // namespace phalanx::kernel::portable")
