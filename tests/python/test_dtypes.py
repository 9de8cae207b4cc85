"""How dtypes meet: casts, promotion, and plain numbers."""

import itertools
import math
import operator

import numpy as np
import pytest

import phalanx as px
from checks import (
    ALL_DTYPES,
    ALL_INTEGERS,
    HALVES,
    PORTABLE_DTYPES,
    assert_all_same,
    assert_same,
    cast,
    every_half,
    kind,
    may_flush,
    sampled,
    special_values,
    to_px,
    whole_numbers,
)

RELATIONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
# Float64 has cases of its own, so that a device without it still runs the others.
PARTNERS = [pytest.param(PORTABLE_DTYPES, id="portable"), pytest.param(["float64"], id="float64")]


def promoted(first, second):
    """None where there is no such dtype."""
    if kind(first) != kind(second):
        return max(first, second, key=lambda dtype: "bif".index(kind(dtype)))
    if "bfloat16" in (first, second) and first != second:
        return "float64" if "float64" in (first, second) else "float32"
    result = first if first == second else np.promote_types(first, second).name
    return result if kind(result) == kind(first) else None


@pytest.mark.parametrize("targets", PARTNERS)
@pytest.mark.parametrize("source", ALL_DTYPES)
def test_casts(device, source, targets):
    x = special_values(source)
    if kind(source) != "b":
        # The ends of each integer dtype, and integers that a half rounds otherwise through float32.
        ends = [2**bits + step for bits in (7, 8, 15, 16, 31, 32, 63) for step in (-128, -1, 0, 1)]
        ends = np.array([*ends, 2**24 + 2**16 + 1, 2**64 - 2**40, 2**64 - 1], "uint64")
        ends = cast(ends, source) if kind(source) == "i" else cast(ends.astype("float64"), source)
        x = np.concatenate([x, ends, -ends])
    ours = to_px(x, source)
    assert_all_same((target, px.astype(ours, target), cast(x, target), target) for target in targets)


@pytest.mark.parametrize("target", ALL_DTYPES)
def test_host_data_is_cast_as_astype_does(device, target):
    for source in set(ALL_DTYPES) - {"bfloat16"}:
        x = np.resize(special_values(source), 2500)
        assert_same(px.asarray(x, dtype=target), cast(x, target), target)


@pytest.mark.parametrize("dtype", HALVES)
def test_every_half_widens_exactly(device, dtype):
    values = every_half(dtype)
    x = to_px(values, dtype)
    for result in (np.asarray(px.astype(x, px.float32)), np.asarray(x).astype("float32")):
        np.testing.assert_array_equal(np.isnan(result), np.isnan(values))
        assert result[~np.isnan(values)].tobytes() == values[~np.isnan(values)].astype("float32").tobytes()


@pytest.mark.parametrize("source", ["float32", "float64"])
@pytest.mark.parametrize("dtype", HALVES)
def test_rounding_to_a_half_on_both_sides_of_every_tie(device, dtype, source):
    halves = every_half(dtype)
    finite = np.unique(np.abs(halves[np.isfinite(halves)])).astype("float64")
    ties = (finite + np.append(finite[1:], 2 * finite[-1] - finite[-2])) / 2
    ties = ties.astype(source)
    x = np.concatenate([finite.astype(source), ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    x = np.concatenate([x, -x])
    x = x[~may_flush(x, "float32")]
    expected = cast(x, dtype).tobytes()
    assert np.asarray(px.astype(px.asarray(x), dtype)).tobytes() == expected
    assert np.asarray(px.asarray(x, dtype=dtype)).tobytes() == expected


@pytest.mark.parametrize("dtype", HALVES)
def test_no_nan_rounds_to_a_number(device, dtype):
    nans = np.array([0x7F800001, 0x7F800FFF, 0x7FFFFFFF, 0xFFFFFFFF, 0xFF800001], "uint32").view("float32")
    for x in (px.astype(px.asarray(nans), dtype), px.asarray(nans, dtype=dtype)):
        assert np.isnan(np.asarray(x)).all()


@pytest.mark.parametrize("dtype", ["int8", "uint16", *HALVES])
def test_each_operation_rounds_or_wraps_even_when_fused(device, dtype):
    a, b = (cast(np.random.default_rng(seed).uniform(0, 120, 5001), dtype) for seed in (1, 2))
    x, y = to_px(a, dtype), to_px(b, dtype)
    expected = cast(cast(cast(a * b, dtype) + b, dtype) * 3, dtype)
    assert_same(px.astype((x * y + y) * 3, px.float32), expected.astype("float32"))


def test_the_table_of_promotions():
    for first, second in itertools.product(ALL_DTYPES, repeat=2):
        if expected := promoted(first, second):
            assert px.result_type(first, second) == getattr(px, expected)
        else:
            with pytest.raises(px.TypeError, match=f"{first} and {second}.*astype"):
                px.result_type(first, second)


@pytest.mark.parametrize("seconds", PARTNERS)
@pytest.mark.parametrize("first", sampled("int8", "uint32", "float16"))
def test_operands_are_promoted(device, first, seconds):
    a, cases = np.resize(special_values(first), 99), []
    x = to_px(a, first)
    for second in seconds:
        if dtype := promoted(first, second):
            b = whole_numbers(99, second)
            with np.errstate(over="ignore"):
                expected = cast(cast(a, dtype) + cast(b, dtype), dtype)
            cases.append((second, x + to_px(b, second), expected, dtype))
    assert_all_same(cases)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("add", operator.add),
        ("pow", operator.pow),
        ("maximum", px.maximum),
        ("clip", px.clip),
        ("where", lambda a, b: px.where(a, a, b)),
        ("concat", lambda a, b: px.concat([a, b])),
        ("scatter_add", lambda a, b: px.scatter_add(a, b, b)),
    ],
)
def test_uint64_and_a_signed_integer_have_no_common_dtype(device, name, call):
    with pytest.raises(px.TypeError, match=f"{name}: .*uint64 and int8"):
        call(px.zeros(2, dtype=px.uint64), px.zeros(2, dtype=px.int8))


@pytest.mark.parametrize("signed", ["int8", "int64"])
def test_uint64_meets_a_signed_integer_where_the_result_is_no_integer(device, signed):
    a, b = (grid.ravel() for grid in np.meshgrid(special_values("uint64"), special_values(signed)))
    x, y = px.asarray(a), px.asarray(b)
    assert_all_same((op, op(x, y), op(a, b), None) for op in RELATIONS)
    assert_all_same((op, op(y, x), op(b, a), None) for op in RELATIONS)
    assert_same(px.logical_and(x, y), np.logical_and(a, b))
    assert (x / y).dtype == px.float32


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "int64"])
def test_integers_are_compared_with_numbers_by_value(device, dtype):
    host = special_values(dtype)
    x = px.asarray(host)
    numbers = [1, -1, 128, -129, 2**63, 2**64 - 1, -(2**63), 2.0, 2.5, -0.5, -128.5, 1.00000001, 2.0**63]
    for number in [*numbers, 2.0**64, math.inf, -math.inf, math.nan]:
        # Python compares an int with a float exactly.
        cases = [(op, op(x, number), [op(value, number) for value in host.tolist()]) for op in RELATIONS]
        cases += [
            (op, ours(number, x), [op(number, value) for value in host.tolist()])
            for op, ours in [(operator.lt, px.less), (operator.le, px.less_equal)]
        ]
        assert_all_same((f"{op} {number}", result, expected, None) for op, result, expected in cases)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_numbers_have_a_kind_but_no_width(device, dtype):
    host, cases = whole_numbers(9, dtype), []
    x = to_px(host, dtype)
    for number in [True, 2, 0.5, np.True_, np.int8(2), np.uint64(2), np.float16(0.5), np.float64(0.5)]:
        own = kind(np.asarray(number).dtype.name)
        higher = "bif".index(own) > "bif".index(kind(dtype))
        result = {"i": "int64", "f": "float32"}[own] if higher else dtype
        assert px.result_type(x, number) == getattr(px, result)
        expected = cast(host, result) * cast(np.asarray(number), result)
        cases += [(number, product, expected, result) for product in (x * number, number * x)]
    assert_all_same(cases)


@pytest.mark.parametrize("dtype", ALL_INTEGERS)
def test_an_integer_must_fit(device, dtype):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    x = px.asarray([low, high], dtype=dtype)
    assert (x.tolist(), x[0].item(), int(x[1])) == ([low, high], low, high)
    assert px.full(1, high, dtype=dtype).tolist() == [high]
    uses = [
        lambda number: x + number,
        lambda number: px.full(1, number, dtype=dtype),
        lambda number: px.asarray([0, number], dtype=dtype),
        lambda number: px.asarray(np.asarray(number)[()], dtype=dtype),
        lambda number: x.__setitem__(0, number),
        lambda number: px.scatter_add(x, px.arange(1), number),
        lambda number: px.arange(number, number + 1, dtype=dtype),
    ]
    for use, number in itertools.product(uses, [low - 1, high + 1]):
        with pytest.raises(px.OverflowError):
            use(number)
    with pytest.raises(px.OverflowError, match=dtype):
        px.full(1, float(high + 1), dtype=dtype)


def test_a_number_rounds_to_a_float_dtype(device):
    assert_same(px.ones(2) * 10**20, np.full(2, 1e20, "float32"))
    assert_same(px.full(2, 2**64 - 1, dtype=px.float32), np.full(2, 2**64, "float32"))
    assert px.full(1, 70_000, dtype=px.float16).item() == math.inf
    # Through float32, these would be ties, and round down.
    assert px.full(1, 1 + 2**-11 + 2**-40, dtype=px.float16).item() == 1 + 2**-10
    assert px.full(1, 1 + 2**-8 + 2**-40, dtype=px.bfloat16).item() == 1 + 2**-7
    with pytest.raises(px.OverflowError):
        px.ones(2) + 10**400


def test_bfloat16_reaches_numpy_as_float32(device):
    x = px.asarray([0.1, -3e38], dtype=px.bfloat16)
    np.testing.assert_array_equal(np.asarray(x), cast(np.array([0.1, -3e38]), "bfloat16"), strict=True)
    assert x.tolist() == [0.10009765625, -226 * 2.0**120]


def test_the_bfloat16_of_ml_dtypes(device):
    theirs = pytest.importorskip("ml_dtypes", reason="ml_dtypes is not installed").bfloat16
    host = np.arange(1 << 16, dtype="uint16").view(theirs).reshape(256, 256).T
    assert_same(px.asarray(host), host.astype("float32"), "bfloat16")
    assert px.asarray(host[0, 0]).shape == ()
    assert np.asarray(px.asarray(host), theirs)[:127].tobytes() == host[:127].tobytes()
    assert px.zeros(1, dtype=theirs).dtype == px.bfloat16
