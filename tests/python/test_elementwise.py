"""Every element-wise function on every dtype: special values, accuracy and the dtype of the result."""

import itertools
import math
import operator

import numpy as np
import pytest

import phalanx as px
from checks import DTYPES, FLOATS, INTEGERS, NUMBERS, assert_same, normal, whole_numbers

MOST_ULPS = 4

# Each with the interval in which its results vary most.
ROUNDED_UNARY = {
    **dict.fromkeys(["sin", "cos", "tan", "atan", "exp", "expm1", "sinh", "cosh", "tanh", "erf"], (-6, 6)),
    **dict.fromkeys(["log", "log2", "log10", "log1p"], (0, 4)),
    **dict.fromkeys(["asin", "acos"], (-1, 1)),
}
EXACT_UNARY = ["abs", "negative", "positive", "sign", "square", "floor", "ceil", "round", "trunc"]
TESTS_OF_ONE = ["isnan", "isinf", "isfinite", "logical_not"]
ARITHMETIC = ["add", "subtract", "multiply", "floor_divide", "remainder", "maximum", "minimum"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
LOGICAL = ["logical_and", "logical_or", "logical_xor"]
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor"]
SHIFTS = ["bitwise_left_shift", "bitwise_right_shift"]
OPERATORS = ["add", "sub", "mul", "floordiv", "mod", "pow", "and_", "or_", "xor", "lshift", "rshift"]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:test_elementwise")


def special_values(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        return np.array(
            [limits.min, limits.min + 1, limits.max, -7, -3, -1, 0, 1, 2, 3, 7, 31, 32, 63, 64], dtype
        )
    limits = np.finfo(dtype)
    sizes = [
        0,
        limits.smallest_subnormal,
        limits.tiny,
        1e-20,
        0.1,
        0.5,
        1,
        1.5,
        2,
        2.5,
        3,
        7,
        44,
        45,
        88.5,
        89,
        100,
    ]
    sizes += [709.5, 710, 1000, 2**23 + 1, 1e10, 1e30, limits.max, np.inf]
    return np.array([np.nan, *sizes, *np.negative(sizes)], dtype)


def special_pairs(dtype):
    return (grid.ravel() for grid in np.meshgrid(special_values(dtype), special_values(dtype)))


def precise(name, *operands):
    if name == "erf":
        return np.vectorize(math.erf)(operands[0].astype(np.float64))
    return getattr(np, name)(*(x.astype(np.longdouble) for x in operands))


def assert_accurate(result, expected, *operands):
    """Within MOST_ULPS of a more precise result, with the same NaNs, infinities and signs."""
    actual = np.asarray(result)
    rounded = expected.astype(actual.dtype)
    ulp = np.spacing(np.minimum(np.abs(rounded), np.finfo(actual.dtype).max / 2))
    right = np.where(np.isfinite(rounded), np.abs(actual - expected) <= MOST_ULPS * ulp, actual == rounded)
    right = np.where(np.isnan(rounded), np.isnan(actual), right & (np.signbit(actual) == np.signbit(rounded)))
    assert right.all(), (
        f"operands, result, expected:\n{np.stack([*operands, actual, rounded], 1)[~right][:8]}"
    )


def assert_same_with_signs(result, expected):
    assert_same(result, expected)
    zeros = expected == 0
    np.testing.assert_array_equal(np.signbit(np.asarray(result)[zeros]), np.signbit(expected[zeros]))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ROUNDED_UNARY)
def test_rounded_functions_are_accurate(device, name, dtype):
    random = np.random.default_rng(0)
    all_sizes = random.choice([-1, 1], 4000) * 10 ** random.uniform(-12, 8, 4000)
    x = np.concatenate([special_values(dtype), random.uniform(*ROUNDED_UNARY[name], 6000), all_sizes]).astype(
        dtype
    )
    result = getattr(px, name)(px.asarray(x))
    assert str(result.dtype) == dtype
    assert_accurate(result, precise(name, x), x)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["pow", "atan2"])
def test_rounded_functions_of_two_are_accurate(device, name, dtype):
    a, b = special_pairs(dtype)
    a, b = np.append(a, np.exp(normal(4000, dtype, 1))), np.append(b, 8 * normal(4000, dtype, 2))
    assert_accurate(getattr(px, name)(px.asarray(a), px.asarray(b)), precise(name, a, b), a, b)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("exponent", [0, 1, 2, 3, -1, 0.5, 2.0, 2.5])
def test_constant_powers(device, exponent, dtype):
    x = np.append(special_values(dtype), normal(1000, dtype))
    # Like NumPy's operator, a power of one half is a square root, which differs from pow at -0 and -inf.
    expected = precise("sqrt", x) if exponent == 0.5 else precise("pow", x, np.full_like(x, exponent))
    assert_accurate(px.asarray(x) ** exponent, expected, x)


@pytest.mark.parametrize("dtype", FLOATS)
def test_division_and_roots_round_correctly(device, dtype):
    a, b = (np.append(x, normal(1000, dtype, seed)) for seed, x in enumerate(special_pairs(dtype)))
    assert_same_with_signs(px.divide(px.asarray(a), px.asarray(b)), a / b)
    assert_same_with_signs(px.asarray(a) / 3, a / 3)
    assert_same_with_signs(px.reciprocal(px.asarray(a)), 1 / a)
    assert_same_with_signs(px.sqrt(px.asarray(a)), np.sqrt(a))


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
def test_integers_become_float32_in_float_functions(device, dtype):
    x = np.abs(whole_numbers(50, dtype))
    assert_same(px.sqrt(px.asarray(x)), np.sqrt(x.astype("float32")))
    assert_same(px.asarray(x) / px.asarray(x[::-1]), x.astype("float32") / x[::-1].astype("float32"))
    for name in ROUNDED_UNARY:
        assert getattr(px, name)(px.asarray(x)).dtype == px.float32


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *itertools.product(EXACT_UNARY, NUMBERS),
        *itertools.product(TESTS_OF_ONE, DTYPES),
        *itertools.product(["bitwise_invert"], ["bool", *INTEGERS]),
    ],
)
def test_exact_functions_of_one(device, name, dtype):
    x = np.resize(special_values(dtype), 203)
    # The sign of sign(-0.0) is not specified.
    compare = assert_same if name == "sign" else assert_same_with_signs
    compare(getattr(px, name)(px.asarray(x)), getattr(np, name)(x))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *itertools.product(ARITHMETIC, NUMBERS),
        *itertools.product(COMPARISONS + LOGICAL, DTYPES),
        *itertools.product(BITWISE + SHIFTS, INTEGERS),
        *itertools.product([*BITWISE, "add", "multiply", "maximum", "minimum"], ["bool"]),
    ],
)
def test_exact_functions_of_two(device, name, dtype):
    a, b = special_pairs(dtype)
    ours, theirs = getattr(px, name), getattr(np, name)
    # Which of two zeros is the greater is not specified.
    compare = assert_same if name in ("maximum", "minimum") else assert_same_with_signs
    compare(ours(px.asarray(a), px.asarray(b)), theirs(a, b))
    for number in special_values(dtype).tolist():
        compare(ours(px.asarray(a), number), theirs(a, number))
        compare(ours(number, px.asarray(a)), theirs(number, a))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_powers_wrap(device, dtype):
    a, b = special_pairs(dtype)
    a, b = a[b >= 0], b[b >= 0]
    assert_same(px.pow(px.asarray(a), px.asarray(b)), a**b)
    assert_same(px.asarray(a) ** 3, a**3)


@pytest.mark.parametrize("dtype", DTYPES)
def test_where(device, dtype):
    a, b = special_pairs(dtype)
    condition = whole_numbers(a.shape, "bool")
    assert_same(px.where(px.asarray(condition), px.asarray(a), px.asarray(b)), np.where(condition, a, b))
    assert_same(px.where(px.asarray(a), px.asarray(b), True), np.where(a, b, True))


@pytest.mark.parametrize("dtype", NUMBERS)
def test_clip(device, dtype):
    x = special_values(dtype)
    assert_same(px.clip(px.asarray(x), -2, 3), np.clip(x, -2, 3))
    assert_same(px.clip(px.asarray(x), max=px.asarray(x[::-1])), np.clip(x, None, x[::-1]))
    assert_same(px.clip(px.asarray(x)), x)


@pytest.mark.parametrize(("source", "target"), list(itertools.product(DTYPES, DTYPES)))
def test_casts(device, source, target):
    x = special_values(source)
    expected = x.astype(target)
    if source in FLOATS and target in INTEGERS:
        low, high = int(np.iinfo(target).min), int(np.iinfo(target).max)
        x = np.append(x, np.array([2**31, -(2**31), 2**31 - 128, 2**31 - 1, 2**63, -(2**63)], source))
        expected = np.array([0 if math.isnan(v) else int(min(max(v, low), high)) for v in x.tolist()], target)
    assert_same(px.astype(px.asarray(x), getattr(px, target)), expected)
    assert_same(px.asarray(x, dtype=getattr(px, target)), expected)


@pytest.mark.parametrize(("first", "second"), list(itertools.product(DTYPES, DTYPES)))
def test_promotion_never_gives_float64_unasked(device, first, second):
    dtype = max(first, second, key=DTYPES.index)
    a, b = whole_numbers(9, first, 1), whole_numbers(9, second, 2)
    assert_same(px.asarray(a) + px.asarray(b), a.astype(dtype) + b.astype(dtype))
    assert px.result_type(px.asarray(a), getattr(px, second)) == getattr(px, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "number", [True, 2, 0.5, np.True_, np.int8(2), np.uint64(2), np.float16(0.5), np.float64(0.5)]
)
def test_numbers_have_a_kind_but_no_width(device, number, dtype):
    kinds, kind = "bif", np.asarray(number).dtype.kind.replace("u", "i")
    higher = kinds.index(kind) > kinds.index(np.dtype(dtype).kind)
    result = {"i": "int64", "f": "float32"}[kind] if higher else dtype
    x = whole_numbers(9, dtype)
    expected = x.astype(result) * np.asarray(number, result)
    assert_same(px.asarray(x) * number, expected)
    assert_same(number * px.asarray(x), expected)
    assert px.result_type(px.asarray(x), number) == getattr(px, result)


@pytest.mark.parametrize("name", [*OPERATORS, "lt", "le", "eq", "ne", "gt", "ge"])
def test_operators_and_their_reflections(device, name):
    op = getattr(operator, name)
    a, b = np.arange(1, 8), np.array([3, 1, 3, 2, 6, 4, 2])
    assert_same(op(px.asarray(a), px.asarray(b)), op(a, b))
    assert_same(op(px.asarray(a), 3), op(a, 3))
    assert_same(op(3, px.asarray(a)), op(3, a))


@pytest.mark.parametrize("name", [*OPERATORS, "truediv"])
def test_in_place_operators_write_through(device, name):
    op = getattr(operator, "i" + name.rstrip("_"))
    a = np.arange(1, 8, dtype="float32" if name == "truediv" else "int32")
    x = px.asarray(a)
    view = x[2:]
    assert op(view, 3) is view
    op(a[2:], 3)
    assert_same(x, a)


@pytest.mark.parametrize("op", [operator.neg, operator.pos, operator.abs, operator.invert])
def test_unary_operators(device, op):
    x = whole_numbers(9, "int32")
    assert_same(op(px.asarray(x)), op(x))


def test_an_integer_that_does_not_fit_is_refused(device):
    for dtype, number in [(px.int32, 2**31), (px.int64, 2**63), (px.float32, 10**400)]:
        with pytest.raises(px.OverflowError):
            px.ones(2, dtype=dtype) + number
    assert_same(px.ones(2) * 10**20, np.full(2, 1e20, "float32"))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("subtract", "bool"),
        ("bitwise_and", "float32"),
        ("bitwise_left_shift", "float64"),
        ("bitwise_or", "float64"),
    ],
)
def test_a_function_refuses_a_dtype_that_it_has_no_meaning_for(device, name, dtype):
    x = px.ones(3, dtype=getattr(px, dtype))
    with pytest.raises(px.TypeError, match=f"{name}.*{dtype}"):
        getattr(px, name)(x, x)
