"""The element-wise functions of complex numbers: accuracy, branch cuts and special values."""

import math
import operator

import numpy as np
import pytest

import phalanx as px
from checks import COMPLEX, assert_all_same, assert_same, complex_normal, from_parts, may_flush

# Of the size of the result.
MOST_EPSILONS = 6

FUNCTIONS = [
    *["sqrt", "exp", "expm1", "log", "log1p", "log2", "log10", "sign"],
    *["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"],
]
# A GPU takes long to compile each of these, so only complex64 has them all without --full.
CASES = [
    pytest.param(name, dtype, marks=() if is_quick else pytest.mark.slow)
    for dtype in COMPLEX
    for name in FUNCTIONS
    for is_quick in [dtype == "complex64" or name in ("sqrt", "exp", "log", "tanh", "acos", "atanh")]
]
REAL_OF_ONE = ["floor", "ceil", "trunc", "erf", "signbit", "bitwise_invert", "clip", "max", "argmin"]
REAL_OF_TWO = [
    *["less", "greater_equal", "maximum", "floor_divide", "remainder", "bitwise_or"],
    *["atan2", "hypot", "copysign", "nextafter", "logaddexp"],
]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def grid(sizes, dtype):
    values = np.array([*sizes, *(-size for size in sizes)], "float64")
    return from_parts(*(part.ravel() for part in np.meshgrid(values, values)), dtype)


def precise(name, z):
    """NumPy's own forms of these four lose digits or special values."""
    z = z.astype(np.clongdouble)
    tiny = np.abs(z) < 1e-2
    if name == "expm1":
        return np.where(tiny, sum(z**k / math.factorial(k) for k in range(1, 12)), np.exp(z) - 1)
    if name == "log1p":
        whole = np.log(from_parts(1 + z.real, z.imag, z.dtype))
        return np.where(tiny, -sum((-z) ** k / k for k in range(1, 12)), whole)
    if name in ("log2", "log10"):
        base = np.log(np.longdouble(name[3:]))
        return from_parts(np.log(z).real / base, np.log(z).imag / base, z.dtype)
    return getattr(np, name)(z)


def assert_accurate(result, expected, *operands, most=MOST_EPSILONS):
    """Parts that overflow must do so, and the others are measured against the size of the number."""
    actual = np.asarray(result)
    limits = np.finfo(actual.dtype)
    # A device may flush a subnormal on the way.
    allowed = most * limits.eps * np.abs(expected) + 8 * limits.tiny
    right = np.ones(actual.shape, bool)
    for ours, theirs in [(actual.real, expected.real), (actual.imag, expected.imag)]:
        near = np.abs(ours - theirs) <= allowed
        right &= np.where(np.abs(theirs) > limits.max, ours == theirs.astype(ours.dtype), near)
    table = np.stack([*operands, actual, expected.astype(actual.dtype)], 1)
    assert right.all(), f"operands, result, expected:\n{table[~right][:8]}"


def ordinary_numbers(dtype):
    limits = np.finfo(dtype)
    random = np.random.default_rng(0)
    spread = random.choice([-1, 1], (2, 2000)) * 10 ** random.uniform(-10, 2, (2, 2000))
    circle = np.exp(1j * random.uniform(-4, 4, 500))
    edge = float(np.log(limits.max))
    sizes = [0, 1e-30, 1e-10, 0.5, 1 - limits.eps, 1, 1 + limits.eps, 2, 41, edge + 0.1, edge + 1, 1e10, 1e30]
    parts = [2 * complex_normal(2000, dtype), from_parts(*spread, dtype), circle, circle - 1]
    z = np.concatenate([*parts, grid([*sizes, limits.max], dtype)]).astype(dtype)
    return z[~(may_flush(z.real) | may_flush(z.imag))]


def check_special_values(name, z, actual):
    expected = precise(name, z).astype(z.dtype)
    # Where the angle is lost, the standard leaves the signs open.
    is_open = np.isnan(expected) | np.isnan(z)
    if name in ("exp", "expm1", "sinh", "cosh", "tanh", "sin", "cos", "tan"):
        is_open |= np.isinf(z.real) & np.isinf(z.imag)
    # Here C gives a zero the sign of sin(2 y), and the standard that of y.
    is_open |= np.isinf(z.real) if name == "tanh" else np.isinf(z.imag) if name == "tan" else False
    is_open |= (z == 0) & (name in ("expm1", "log1p", "sign"))
    for ours, theirs in [(actual.real, expected.real), (actual.imag, expected.imag)]:
        right = np.isclose(np.abs(ours), np.abs(theirs), rtol=1e-5, atol=1e-7, equal_nan=True)
        right &= is_open | (np.signbit(ours) == np.signbit(theirs))
        assert right.all(), f"operand, result, expected:\n{np.stack([z, actual, expected], 1)[~right][:8]}"


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_functions_are_accurate_and_have_their_special_values(device, name, dtype):
    z = ordinary_numbers(dtype)
    special = grid([0, 0.5, 1, 2, math.inf, math.nan], dtype)
    if name == "sign":
        special = special[~np.isinf(special)]
    result = getattr(px, name)(px.asarray(np.concatenate([special, z])))
    assert str(result.dtype) == dtype
    actual = np.asarray(result)
    check_special_values(name, special, actual[: special.size])
    expected = precise(name, z)
    # Beyond this, not even the reference can hold the size.
    known = np.isfinite(expected) & (np.abs(expected) < np.longdouble(np.finfo(dtype).max) ** 1.9)
    assert_accurate(actual[special.size :][known], expected[known], z[known])


@pytest.mark.parametrize("dtype", COMPLEX)
def test_functions_of_each_part_and_tests(device, dtype):
    z = grid([0, 0.5, 1.5, 2.5, 1e30, math.inf, math.nan], dtype)
    x = px.asarray(z)
    names = ["negative", "positive", "conj", "real", "imag", "isnan", "isinf", "isfinite", "logical_not"]
    cases = [(name, getattr(px, name)(x), getattr(np, name)(z)) for name in names]
    cases.append(("round", px.round(x), from_parts(np.rint(z.real), np.rint(z.imag), dtype)))
    assert_all_same(cases)
    for name, result, expected in cases:
        for part in (np.real, np.imag):
            signed = ~np.isnan(part(expected))
            ours, theirs = part(np.asarray(result))[signed], part(expected)[signed]
            assert (np.signbit(ours) == np.signbit(theirs)).all(), name


@pytest.mark.parametrize("dtype", COMPLEX)
def test_abs_neither_overflows_nor_underflows(device, dtype):
    limits = np.finfo(dtype)
    z = grid([0, 4 * limits.tiny, 3, 4, limits.max / 2, math.inf, math.nan], dtype)
    result = abs(px.asarray(z))
    assert str(result.dtype) == limits.dtype.name
    np.testing.assert_allclose(np.asarray(result), np.abs(z.astype(np.clongdouble)), rtol=2 * limits.eps)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("op", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_arithmetic(device, op, dtype):
    a, b = complex_normal(999, dtype, 1), complex_normal(999, dtype, 2)
    pairs = [(a, b), (a, b.real), (a.real, b), (a, 2 - 3j), (2 - 3j, a), (a.real, 2j), (2j, a.real), (2.5, a)]
    cases = []
    for pair in pairs:
        result = op(*(px.asarray(x) if isinstance(x, np.ndarray) else x for x in pair))
        assert str(result.dtype) == dtype
        cases.append((pair, result, op(*(np.asarray(x, np.clongdouble) for x in pair))))
    assert_all_same(cases, assert_accurate)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_quotients_of_large_small_and_zero_divisors(device, dtype):
    limits = np.finfo(dtype)
    b = np.concatenate([complex_normal(99, dtype) * size for size in (limits.max / 16, limits.tiny * 2**30)])
    a = b * complex_normal(b.size, dtype, 1) / 4
    assert_accurate(px.asarray(a) / px.asarray(b), a.astype(np.clongdouble) / b, a, b)
    a = np.array([1 + 1j, -2, 0], dtype)
    assert_same(px.asarray(a) / px.zeros(3, dtype=dtype), a / np.zeros(3, dtype))


def test_a_real_operand_has_no_imaginary_part(device):
    z = px.asarray([complex(math.inf, -0.0)])
    for result, sign in [(z * 2, -1), (2 * z, -1), (z / 2, -1), (z + 1, -1), (1 + z, -1), (1 - z, 1)]:
        assert (abs(px.real(result).item()), px.imag(result).item()) == (math.inf, 0)
        assert math.copysign(1, px.imag(result).item()) == sign


@pytest.mark.parametrize("dtype", COMPLEX)
def test_powers(device, dtype):
    a, b = complex_normal(999, dtype, 1), complex_normal(999, dtype, 2)
    x, wide = px.asarray(a), a.astype(np.clongdouble)
    # The error of the logarithm is multiplied by the exponent.
    assert_accurate(x ** px.asarray(b), wide**b, a, b, most=32)
    assert_accurate(2**x, 2**wide, a, most=32)
    assert_all_same(((n, x**n, wide**n) for n in (1, 2, 3, 5, -2, 0.5)), assert_accurate)
    assert (px.asarray(1 + 1j, dtype=dtype) ** 8).item() == 16
    bases, exponents = px.asarray([0, 0, math.nan], dtype=dtype), px.asarray([0, 2 + 1j, 0], dtype=dtype)
    assert (bases**exponents).tolist() == [1, 0, 1]


@pytest.mark.parametrize("dtype", COMPLEX)
def test_equality_and_truth(device, dtype):
    a, b = (x.ravel() for x in np.meshgrid(*[grid([0, 1, math.nan], dtype)] * 2))
    x, y = px.asarray(a), px.asarray(b)
    assert_all_same(
        [
            ("equal", x == y, a == b),
            ("not_equal", x != y, a != b),
            ("real array", x == px.real(y), a == b.real),
            ("real number", x != 1, a != 1),
            ("complex number", px.real(x) == 1 + 0j, a.real == 1),
            ("logical_and", px.logical_and(x, y), np.logical_and(a, b)),
            ("astype", px.astype(x, px.bool), a.astype(bool)),
            ("where", px.where(x, y, 2j), np.where(a, b, 2j)),
        ]
    )


@pytest.mark.parametrize("name", REAL_OF_ONE + REAL_OF_TWO)
def test_a_function_of_real_numbers_refuses_complex_ones(device, name):
    z = px.ones(3, dtype=px.complex64)
    for operands in [(z,)] if name in REAL_OF_ONE else [(z, z), (px.ones(3), 1j)]:
        with pytest.raises(px.TypeError, match=f"{name}.*complex64"):
            getattr(px, name)(*operands)
