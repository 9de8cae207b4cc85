"""Reductions over any axes, on layouts that reach each way of running them."""

import itertools

import numpy as np
import pytest

import phalanx as px
from checks import DTYPES, FLOATS, assert_close, assert_same, normal, whole_numbers
from programs.replay import over_any_axes

EXTREMES = ["max", "min", "argmax", "argmin"]
ROWS = [
    (1000, 1),
    (1000, 3),
    (5000, 16),
    (4097, 64),
    (257, 1000),
    (70, 4096),
    (3, 4097),
    (2, 100_000),
    (1, 300_001),
]


def reference(name, x, **options):
    function = getattr(np, name)
    return (over_any_axes(function) if name.startswith("arg") else function)(x, **options)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["sum", "prod", "any", "all", *EXTREMES])
def test_every_reduction_on_every_dtype(device, name, dtype):
    x = whole_numbers((6, 9), dtype)
    for axis in (0, 1):
        assert_same(getattr(px, name)(px.asarray(x), axis=axis), reference(name, x, axis=axis))


@pytest.mark.parametrize("name", ["sum", "argmin"])
@pytest.mark.parametrize("count", range(5))
def test_every_set_of_axes(device, name, count):
    x = whole_numbers((3, 5, 4, 18))
    for axis, keepdims in itertools.product(itertools.combinations(range(-4, 0), count), (False, True)):
        options = {"axis": axis, "keepdims": keepdims}
        assert_same(getattr(px, name)(px.asarray(x), **options), reference(name, x, **options))


@pytest.mark.parametrize("shape", ROWS, ids=str)
@pytest.mark.parametrize("axis", [0, 1, None])
def test_long_and_short_rows(device, shape, axis):
    x = whole_numbers(shape)
    assert_same(px.sum(px.asarray(x), axis=axis), x.sum(axis))
    # Few repeats, so that the extreme is anywhere along the row, and yet some ties.
    x = np.round(normal(shape) * 4)
    assert_same(px.argmax(px.asarray(x), axis=axis), x.argmax(axis))


@pytest.mark.parametrize(
    "view", [lambda x: x.mT, lambda x: x[::-1, ::-1], lambda x: x[1:, 1:], lambda x: x[::2, ::3]]
)
@pytest.mark.parametrize("axis", [0, 1, None])
def test_strided_operands(device, view, axis):
    x = whole_numbers((300, 1028))
    assert_same(px.sum(view(px.asarray(x)), axis=axis), view(x).sum(axis))
    assert_same(px.argmin(view(px.asarray(x)), axis=axis), view(x).argmin(axis))


@pytest.mark.parametrize("length", [5, 1000, 4097, 300_001])
@pytest.mark.parametrize("name", EXTREMES)
def test_the_first_nan_wins(device, name, length):
    x = normal((3, length))
    x[0, -1] = x[1, length // 2] = x[1, -2] = np.nan
    assert_same(getattr(px, name)(px.asarray(x), axis=1), getattr(np, name)(x, axis=1))


@pytest.mark.parametrize("name", EXTREMES)
def test_rows_that_equal_the_starting_value(device, name):
    limits = np.iinfo("int64")
    for values in ([-np.inf, np.inf], [limits.min, limits.max]):
        x = np.repeat(np.array(values)[:, None], 700, axis=1)
        assert_same(getattr(px, name)(px.asarray(x), axis=1), getattr(np, name)(x, axis=1))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("shape", "axis"), [((7, 5), 1), ((3, 1_000_000), 1), ((500_000, 3), 0)])
def test_statistics_are_accurate(device, dtype, shape, axis):
    x = normal(shape, dtype) + 10
    ours, precise = px.asarray(x), x.astype(np.longdouble)
    assert_close(px.sum(ours, axis=axis), precise.sum(axis))
    assert_close(px.mean(ours, axis=axis), precise.mean(axis))
    assert_close(px.var(ours, axis=axis), precise.var(axis))
    assert_close(px.std(ours, axis=axis, correction=1), precise.std(axis, ddof=1))


def test_a_float_sum_gives_the_same_bits_on_every_run(device):
    x = px.asarray(normal(2_000_003))
    assert len({px.sum(x).item() for _ in range(10)}) == 1


def test_the_dtype_of_the_result(device):
    x = px.full(3, 2**30, dtype=px.int32)
    assert_same(px.sum(x), np.int64(3 * 2**30))
    assert_same(px.sum(x, dtype=px.int32), np.int32(-(2**30)))
    assert_same(px.prod(x, dtype=px.float64), np.float64(2**90))
    assert_same(px.mean(x), np.float32(2**30))
    assert_same(px.mean(px.asarray([True, False])), np.float32(0.5))


def test_reducing_nothing(device):
    x = px.zeros((0, 3))
    for name, value in [("sum", 0), ("prod", 1), ("mean", np.nan), ("var", np.nan)]:
        assert_same(getattr(px, name)(x, axis=0), np.full(3, value, "float32"))
    assert (px.any(x).item(), px.all(x).item()) == (False, True)
    for name in EXTREMES:
        assert getattr(px, name)(x, axis=1).shape == (0,)
        with pytest.raises(px.ValueError, match=name):
            getattr(px, name)(x, axis=0)


def test_bad_axes(device):
    x = px.zeros((2, 3))
    for axis in (2, -3, (0, 5), 2**40):
        with pytest.raises(px.AxisError, match="sum"):
            px.sum(x, axis=axis)
    with pytest.raises(px.ValueError, match="sum"):
        px.sum(x, axis=(1, -1))
    for axis in (1.0, "0", True):
        with pytest.raises(px.TypeError, match="axis"):
            px.sum(x, axis=axis)
