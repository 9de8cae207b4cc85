"""Every element-wise function on every dtype: special values, accuracy and the dtype of the result."""

import math
import operator

import numpy as np
import pytest

import phalanx as px
from checks import (
    ALL_DTYPES,
    ALL_INTEGERS,
    ALL_NUMBERS,
    FLOATS,
    HALVES,
    assert_all_same,
    assert_same,
    cast,
    every_half,
    kind,
    may_flush,
    normal,
    sampled,
    special_values,
    to_px,
    unflushed,
    whole_numbers,
)

MOST_ULPS = 4

# Each with the interval in which its results vary most.
ROUNDED_UNARY = {
    **dict.fromkeys(["sin", "cos", "tan", "atan", "exp", "expm1", "sinh", "cosh", "tanh", "erf"], (-6, 6)),
    **dict.fromkeys(["log", "log2", "log10", "log1p"], (0, 4)),
    **dict.fromkeys(["asin", "acos", "atanh"], (-1, 1)),
    "asinh": (-4, 4),
    "acosh": (1, 4),
}
EXACT_UNARY = [
    "abs",
    "negative",
    "positive",
    "square",
    "floor",
    "ceil",
    "round",
    "trunc",
    "real",
    "imag",
    "conj",
]
TESTS_OF_ONE = ["isnan", "isinf", "isfinite", "signbit", "logical_not"]
ARITHMETIC = ["add", "subtract", "multiply", "floor_divide", "remainder"]
EXTREMES = ["maximum", "minimum"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
LOGICAL = ["logical_and", "logical_or", "logical_xor"]
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor"]
SHIFTS = ["bitwise_left_shift", "bitwise_right_shift"]
OPERATORS = ["add", "sub", "mul", "floordiv", "mod", "pow", "and_", "or_", "xor", "lshift", "rshift"]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:test_elementwise")


def special_pairs(dtype):
    return (grid.ravel() for grid in np.meshgrid(special_values(dtype), special_values(dtype)))


def precise(name, *operands):
    if name == "erf":
        return np.vectorize(math.erf)(operands[0].astype(np.float64))
    return getattr(np, name)(*(x.astype(np.longdouble) for x in operands))


def assert_accurate(result, expected, *operands):
    """Within MOST_ULPS of a more precise result, with the same NaNs, infinities and signs."""
    actual = unflushed(result, expected)
    rounded = expected.astype(actual.dtype)
    ulp = np.spacing(np.minimum(np.abs(rounded), np.finfo(actual.dtype).max / 2))
    right = np.where(np.isfinite(rounded), np.abs(actual - expected) <= MOST_ULPS * ulp, actual == rounded)
    right = np.where(np.isnan(rounded), np.isnan(actual), right & (np.signbit(actual) == np.signbit(rounded)))
    assert right.all(), (
        f"operands, result, expected:\n{np.stack([*operands, actual, rounded], 1)[~right][:8]}"
    )


def assert_same_with_signs(result, expected, dtype=None):
    assert_same(result, expected, dtype)
    zeros = expected == 0
    np.testing.assert_array_equal(np.signbit(np.asarray(result)[zeros]), np.signbit(expected[zeros]))


def exact_case(name, dtype, *operands):
    """Each operand is a pair of ours and NumPy's. On bfloat16, NumPy's result is yet to be rounded."""
    result = getattr(px, name)(*(ours for ours, _ in operands))
    expected = getattr(np, name)(*(theirs for _, theirs in operands))
    if name == "floor_divide" and kind(dtype) == "f":
        # With an infinite operand, NumPy does as Python does, and the standard prefers the quotient.
        a, b = (theirs for _, theirs in operands)
        expected = np.where(np.isinf(a) | np.isinf(b), a / b, expected)
    if expected.dtype == bool:
        return name, result, expected, "bool"
    return name, result, cast(expected, dtype), dtype


def both(values, dtype):
    return to_px(values, dtype), values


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
@pytest.mark.parametrize("name", ["pow", "atan2", "hypot"])
def test_rounded_functions_of_two_are_accurate(device, name, dtype):
    a, b = special_pairs(dtype)
    a, b = np.append(a, np.exp(normal(4000, dtype, 1))), np.append(b, 8 * normal(4000, dtype, 2))
    assert_accurate(getattr(px, name)(px.asarray(a), px.asarray(b)), precise(name, a, b), a, b)


@pytest.mark.parametrize("dtype", FLOATS)
def test_logaddexp(device, dtype):
    a, b = (np.append(x, 9 * normal(1000, dtype, seed)) for seed, x in enumerate(special_pairs(dtype)))
    result, epsilon = px.logaddexp(px.asarray(a), px.asarray(b)), np.finfo(dtype).eps
    assert str(result.dtype) == dtype
    # Near a result of 0, the larger operand and the logarithm cancel.
    np.testing.assert_allclose(result, precise("logaddexp", a, b), rtol=2 * epsilon, atol=2 * epsilon)


@pytest.mark.parametrize("dtype", FLOATS)
def test_nextafter(device, dtype):
    a, b = special_pairs(dtype)
    assert_same_with_signs(px.nextafter(px.asarray(a), px.asarray(b)), np.nextafter(a, b))


@pytest.mark.parametrize("dtype", HALVES)
def test_nextafter_steps_through_every_half(device, dtype):
    ladder = np.unique(every_half(dtype)[~np.isnan(every_half(dtype))])
    # The smallest bfloat16 values are subnormal, also as float32.
    steady = ~(may_flush(ladder[:-1]) | may_flush(ladder[1:]))
    low, high = ladder[:-1][steady], ladder[1:][steady]
    assert_same(px.nextafter(to_px(low, dtype), math.inf), high, dtype)
    assert_same(px.nextafter(to_px(high, dtype), -math.inf), low, dtype)
    x, y = to_px([-0.0, 1, math.nan, math.inf], dtype), to_px([0.0, math.nan, 1, math.inf], dtype)
    assert_same_with_signs(px.nextafter(x, y), cast([0.0, math.nan, math.nan, math.inf], dtype), dtype)


@pytest.mark.parametrize("dtype", [*HALVES, *FLOATS])
def test_the_sign_of_a_nan_is_read_and_set(device, dtype):
    x = to_px([math.nan, -math.nan], dtype)
    flipped = px.copysign(x, x[::-1])
    px.eval(flipped)
    assert (px.signbit(x).tolist(), px.signbit(flipped).tolist()) == ([False, True], [True, False])
    assert (px.signbit(-x).tolist(), px.signbit(abs(x)).tolist()) == ([True, False], [False, False])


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


@pytest.mark.parametrize("dtype", FLOATS)
def test_quotients_of_all_sizes_round_correctly(device, dtype):
    random = np.random.default_rng(0)
    a, b = np.frombuffer(random.bytes(2**20), dtype).reshape(2, -1)
    kept = ~(may_flush(a) | may_flush(b))
    a, b = a[kept], b[kept]
    assert_same(px.asarray(a) / px.asarray(b), a / b)


def test_exp_is_accurate_to_the_ends_of_its_range(device):
    x = np.concatenate([np.linspace(-106, -85, 20_001), np.linspace(85, 90, 20_001)]).astype("float32")
    assert_accurate(px.exp(px.asarray(x)), precise("exp", x), x)


@pytest.mark.parametrize("dtype", HALVES)
def test_functions_of_every_half_round_an_accurate_float32(device, dtype):
    def compare(result, expected):
        assert str(result.dtype) == dtype
        actual, near = cast(unflushed(result, expected), dtype), expected.astype("float32")
        slack = np.nan_to_num(MOST_ULPS * np.spacing(np.abs(near)))
        inside = (cast(expected - slack, dtype) <= actual) & (actual <= cast(expected + slack, dtype))
        assert np.where(np.isnan(expected), np.isnan(actual), inside).all()

    host = every_half(dtype)
    host = host[~may_flush(host)]
    x, wide = to_px(host, dtype), host.astype("float64")
    functions = vars(np) | {"erf": lambda values: np.array([math.erf(value) for value in values])}
    cases = [(name, getattr(px, name)(x), functions[name](wide)) for name in [*ROUNDED_UNARY, "sqrt"]]
    cases += [
        ("cube", x**3, wide**3),
        ("pow", x**2.5, wide**2.5),
        ("atan2", px.atan2(x, 2), np.atan2(wide, 2)),
    ]
    assert_all_same(cases, compare)


@pytest.mark.parametrize("dtype", ["bool", "int32", "int64", "uint8", "uint64"])
def test_integers_become_float32_in_float_functions(device, dtype):
    x = np.abs(whole_numbers(50, dtype))
    assert_same(px.sqrt(px.asarray(x)), np.sqrt(x.astype("float32")))
    assert_same(px.asarray(x) / px.asarray(x[::-1]), x.astype("float32") / x[::-1].astype("float32"))
    for name in ROUNDED_UNARY:
        assert getattr(px, name)(px.asarray(x)).dtype == px.float32


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_exact_functions_of_one(device, dtype):
    x = both(np.resize(special_values(dtype), 1203), dtype)
    names = (
        TESTS_OF_ONE
        + {"b": ["bitwise_invert"], "i": ["bitwise_invert", *EXACT_UNARY], "f": EXACT_UNARY}[kind(dtype)]
    )
    assert_all_same((exact_case(name, dtype, x) for name in names), assert_same_with_signs)
    if dtype != "bool":
        # The sign of sign(-0.0) is not specified.
        assert_all_same([exact_case("sign", dtype, x)])


def check_functions_of_two(dtype, a, b):
    names = {
        "b": [*BITWISE, "add", "multiply"],
        "i": ARITHMETIC + BITWISE + SHIFTS,
        "f": [*ARITHMETIC, "divide", "copysign"],
    }[kind(dtype)]
    cases = [exact_case(name, dtype, a, b) for name in names + COMPARISONS + LOGICAL]
    extremes = [exact_case(name, dtype, a, b) for name in EXTREMES]
    px.eval(*(case[1] for case in cases + extremes))
    assert_all_same(cases, assert_same_with_signs)
    # Which of two zeros is the greater is not specified.
    assert_all_same(extremes)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_exact_functions_of_two(device, dtype):
    check_functions_of_two(dtype, *(both(x, dtype) for x in special_pairs(dtype)))


@pytest.mark.parametrize("dtype", sampled("int32", "uint64", "float16", "float32"))
def test_exact_functions_with_a_number(device, dtype):
    x = both(np.resize(special_values(dtype), 603), dtype)
    for number in special_values(dtype):
        check_functions_of_two(dtype, x, (number.item(), number))
        check_functions_of_two(dtype, (number.item(), number), x)


@pytest.mark.parametrize("dtype", ALL_INTEGERS)
def test_integer_powers_wrap(device, dtype):
    a, b = special_pairs(dtype)
    a, b = a[b >= 0], b[b >= 0]
    x = px.asarray(a)
    assert_all_same([("pow", px.pow(x, px.asarray(b)), a**b), ("cube", x**3, a**3)])


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_where(device, dtype):
    (x, a), (y, b) = (both(values, dtype) for values in special_pairs(dtype))
    condition = whole_numbers(a.shape, "bool")
    assert_all_same(
        [
            ("arrays", px.where(px.asarray(condition), x, y), np.where(condition, a, b), dtype),
            ("number", px.where(x, y, True), np.where(a, b, True), dtype),
        ]
    )


@pytest.mark.parametrize("dtype", ALL_NUMBERS)
def test_clip(device, dtype):
    x, host = both(special_values(dtype), dtype)
    low = 0 if dtype.startswith("u") else -2
    assert_all_same(
        [
            ("numbers", px.clip(x, -2, 3), np.clip(host, low, 3), dtype),
            ("array", px.clip(x, max=x[::-1]), np.clip(host, None, host[::-1]), dtype),
            ("none", px.clip(x), host, dtype),
        ]
    )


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


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("subtract", "bool"),
        ("bitwise_and", "float32"),
        ("bitwise_left_shift", "float16"),
        ("bitwise_or", "bfloat16"),
    ],
)
def test_a_function_refuses_a_dtype_that_it_has_no_meaning_for(device, name, dtype):
    x = px.ones(3, dtype=getattr(px, dtype))
    with pytest.raises(px.TypeError, match=f"{name}.*{dtype}"):
        getattr(px, name)(x, x)
