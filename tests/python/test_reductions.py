"""Reductions over any axes, on layouts that reach each way of running them."""

import itertools

import numpy as np
import pytest

import phalanx as px
from checks import (
    ALL_DTYPES,
    FLOATS,
    HALVES,
    assert_all_same,
    assert_close,
    assert_same,
    cast,
    kind,
    normal,
    sampled,
    special_values,
    to_px,
    whole_numbers,
)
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


def check_every_reduction(dtype, axis):
    small = whole_numbers((6, 39), dtype)
    small[small == 3] = 2  # Keeps the products exact.
    small[small == -3] = 1
    extreme = np.random.default_rng(0).choice(special_values(dtype), small.shape)
    cases = []
    for names, host in [(["sum", "prod"], small), (["any", "all", *EXTREMES], extreme)]:
        x = to_px(host, dtype)
        for name in names:
            if kind(dtype) == "f" and name in ("sum", "prod", "max", "min"):
                precise = reference(name, host.astype("float64"), axis=axis)
                cases.append((name, getattr(px, name)(x, axis=axis), cast(precise, dtype), dtype))
            else:
                cases.append((name, getattr(px, name)(x, axis=axis), reference(name, host, axis=axis)))
    assert_all_same(cases)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_every_reduction_of_rows(device, dtype):
    check_every_reduction(dtype, 1)


@pytest.mark.parametrize("dtype", sampled("bool", "uint32", "int64", "float32"))
def test_every_reduction_of_columns(device, dtype):
    check_every_reduction(dtype, 0)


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
    for values in (np.array([-np.inf, np.inf], "float32"), [limits.min, limits.max]):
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


def awkward_columns(count):
    """Columns whose mean a sample of the rows would miss, or whose sums leave the finite numbers."""
    rows = np.arange(count)
    noise = normal((count,), "float32")
    columns = [noise + 1e4, rows, np.full(count, 0.1), rows < count // 50, rows == 0, rows == count - 1]
    columns += [(rows % period < period // 32) * 1e3 + noise for period in (32, 64, 512, 513)]
    for value in (np.inf, np.nan, 1e30):
        columns += [np.where(rows == at, value, noise) for at in (0, 100)]
    return np.stack(columns, axis=1).astype("float32")


@pytest.mark.parametrize("transposed", [False, True])
def test_the_variance_of_a_large_array_is_accurate_for_awkward_data(device, transposed):
    x = awkward_columns(2**18 + 3)
    with np.errstate(all="ignore"):
        expected = x.astype("float64").var(0).astype("float32")
    ours = px.var(px.asarray(x.T.copy()), axis=1) if transposed else px.var(px.asarray(x), axis=0)
    np.testing.assert_allclose(np.asarray(ours), expected, rtol=1e-5, atol=1e-14)


def test_the_variance_of_a_large_view_or_expression(device, tmp_path):
    x = normal((70, 3, 150, 151), "float32")
    px.save(tmp_path / "x.npy", px.asarray(x))
    for ours, axes in [
        (px.load(tmp_path / "x.npy"), (0, 2, 3)),
        (px.asarray(x) * 1, 0),
        (px.asarray(x), None),
    ]:
        expected = x.astype("float64")[::-1, :, 1:].std(axes, ddof=1, keepdims=True)
        assert_close(px.std(ours[::-1, :, 1:], axis=axes, correction=1, keepdims=True), expected)


@pytest.mark.parametrize("dtype", HALVES)
def test_halves_accumulate_in_float32(device, dtype):
    ones = px.asarray(np.ones((70_000, 2)), dtype=dtype)
    assert_same(px.mean(ones[:, 0]), cast(1.0, dtype), dtype)
    assert_same(px.sum(ones[:60_001], axis=0), cast([60_001.0] * 2, dtype), dtype)
    # The products and the squares on the way are past the largest float16.
    x = px.asarray([1024, 1024, 2**-10, -1], dtype=dtype)
    assert_same(px.prod(x), cast(-1024.0, dtype), dtype)
    assert_same(px.std(x[:2] * x[2:]), cast(512.5, dtype), dtype)
    assert_same(px.var(px.asarray([-200, 200] * 50, dtype=dtype)), cast(40_000.0, dtype), dtype)


def test_a_float_sum_gives_the_same_bits_on_every_run(device):
    x = px.asarray(normal(2_000_003))
    assert len({px.sum(x).item() for _ in range(10)}) == 1


def test_the_dtype_of_the_result(device):
    x = px.full(3, 2**30, dtype=px.int32)
    assert_same(px.sum(x), np.int64(3 * 2**30))
    assert_same(px.sum(x, dtype=px.int32), np.int32(-(2**30)))
    assert_same(px.prod(x, dtype=px.float32), np.float32(2**90))
    assert_same(px.sum(px.full(300, 255, dtype=px.uint8)), np.uint64(76_500))
    assert_same(px.sum(px.full(3, 100.5), dtype=px.int8), np.int8(44))
    assert_same(px.sum(px.full(3, 2049), dtype=px.float16), np.float16(3 * 2048))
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


@pytest.mark.parametrize("axis", [0, None])
def test_statistics_of_complex_numbers(device, axis):
    host = normal((50, 7)) + 1j * normal((50, 7), seed=1) + 3j
    x = px.asarray(host)
    for name, dtype in [("sum", "complex64"), ("mean", "complex64"), ("var", "float32"), ("std", "float32")]:
        result = getattr(px, name)(x, axis=axis)
        assert str(result.dtype) == dtype
        np.testing.assert_allclose(result, reference(name, host.astype("complex128"), axis=axis), rtol=2e-5)


def test_special_cases_of_complex_reductions(device):
    nothing = px.zeros(0, dtype=px.complex64)
    assert (px.sum(nothing).item(), px.prod(nothing).item()) == (0, 1)
    assert repr(px.mean(nothing).item()) == "(nan+nanj)"
    assert repr(px.mean(px.asarray([complex(px.nan, 1), 3j])).item()) == "(nan+2j)"
    assert px.mean(px.asarray([complex(1, px.inf), 3])).item() == complex(2, px.inf)
    x = px.asarray([0, 1j, 2])
    assert (px.any(x).item(), px.all(x).item(), px.count_nonzero(x).item()) == (True, False, 2)
    for name in EXTREMES:
        with pytest.raises(px.TypeError, match=f"{name}.*complex64"):
            getattr(px, name)(x[:1])


@pytest.mark.parametrize("correction", [2, 2.5])
def test_a_spread_with_no_degree_of_freedom_is_nan(device, correction):
    for spread in (px.var, px.std):
        assert np.isnan(spread(px.asarray([1.0, 2.0]), correction=correction).item())
