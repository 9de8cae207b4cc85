"""Running totals, sorting, searching and sets."""

import pickle

import numpy as np
import pytest

import phalanx as px
from checks import (
    HALVES,
    MIB,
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


def drawn(shape, dtype, seed=0):
    """Values of all sizes with many ties, among them NaN, the infinities and both zeros."""
    random = np.random.default_rng(seed)
    bits = random.integers(-(2**63), 2**63, 300)
    pool = cast(random.standard_normal(300) * 100 if kind(dtype) == "f" else bits, dtype)
    return random.choice(np.concatenate([pool, *[special_values(dtype)] * 3]), shape)


def stable_order(x, axis=-1, descending=False):
    if descending:
        x = -x if x.dtype.kind == "f" else ~x
    return np.argsort(x, axis, kind="stable")


def check_sort(host, dtype, axis=-1, descending=False):
    x, order = to_px(host, dtype), stable_order(host, axis, descending)
    assert_same(px.argsort(x, axis=axis, descending=descending), order)
    actual, expected = px.sort(x, axis=axis, descending=descending), np.take_along_axis(host, order, axis)
    assert_same(actual, expected, dtype)
    assert np.array_equal(np.signbit(np.asarray(actual))[expected == 0], np.signbit(expected)[expected == 0])


# On a GPU these are short rows, rows about a tile long, many long rows, rows in spans, and columns.
SCANS = [
    ((1,), 0),
    ((2,), 0),
    ((3000, 3), 1),
    ((50, 15), 1),
    ((9, 1000), -1),
    ((3, 3840), 1),
    ((3, 3841), 1),
    ((70, 20_000), 1),
    ((2, 38_400), 1),
    ((1_000_003,), 0),
    ((7, 300), 0),
    ((2, 5001, 3), 1),
    ((40, 5000), 0),
]


@pytest.mark.parametrize(("shape", "axis"), SCANS)
def test_running_totals_of_every_shape(device, shape, axis):
    host = whole_numbers(shape)
    assert_same(px.cumulative_sum(px.asarray(host), axis=axis), np.cumsum(host, axis))
    odd = whole_numbers(shape, "int64") | 1
    assert_same(px.cumulative_prod(px.asarray(odd), axis=axis), np.cumprod(odd, axis))


@pytest.mark.parametrize("dtype", sampled("int8", "float16"))
def test_running_totals_of_every_dtype(device, dtype):
    total = dtype if kind(dtype) == "f" else "uint64" if dtype.startswith("u") else "int64"
    host = whole_numbers(30_000, dtype)
    assert_same(px.cumulative_sum(to_px(host, dtype)), cast(np.cumsum(host, dtype="float64"), total), total)
    host = cast([[1, 2, 3], [2, 2, 0]], dtype)
    assert_same(px.cumulative_prod(to_px(host, dtype), axis=0), cast(np.cumprod(host, 0), total), total)


@pytest.mark.parametrize("dtype", ["int8", "bool"])
def test_running_totals_cast_first(device, dtype):
    host = np.array([0, 100.7, 100.7, -3.5], "float32")
    expected = np.cumsum(host.astype(dtype), dtype=dtype)
    assert_same(px.cumulative_sum(px.asarray(host), dtype=getattr(px, dtype)), expected)


@pytest.mark.parametrize("shape", [(3, 4), (0, 4), (3, 0), (1, 1)])
@pytest.mark.parametrize("axis", [0, -1])
def test_running_totals_with_the_initial_value(device, shape, axis):
    host = whole_numbers(shape)
    for name in ("cumulative_sum", "cumulative_prod"):
        expected = getattr(np, name)(host, axis=axis, include_initial=True)
        assert_same(getattr(px, name)(px.asarray(host), axis=axis, include_initial=True), expected)


def test_a_long_float_sum_is_accurate_and_repeats_its_bits(device):
    host = np.abs(normal(3_000_001))
    x = px.asarray(host)[1:]
    first = np.asarray(px.cumulative_sum(x))
    np.testing.assert_allclose(first, np.cumsum(host[1:], dtype="float64"), rtol=2e-6)
    assert np.asarray(px.cumulative_sum(x)).tobytes() == first.tobytes()


def test_special_values_stay_in_their_rows(device):
    host = np.array([[-0.0, -0.0, 1], [np.inf, 1, -np.inf], [1, np.nan, 1], [1, 2, 3]] * 20, "float32")
    result = px.cumulative_sum(px.asarray(host), axis=1)
    with np.errstate(invalid="ignore"):
        assert_same(result, np.cumsum(host, 1))
    assert np.signbit(np.asarray(result)[::4, :2]).all()


def test_a_product_that_stays_small_does_not_overflow(device):
    host = np.tile(np.array([2.0**20, 2.0**-20], "float32"), 20_000)
    assert_same(px.cumulative_prod(px.asarray(host)), np.cumprod(host))


@pytest.mark.parametrize(("shape", "axis"), [((30, 7), 1), ((9000,), 0), ((300, 2), 0)])
def test_complex_running_totals(device, shape, axis):
    host = np.array([1, 1j, -1, -1j], "complex64")[np.random.default_rng(0).integers(0, 4, shape)]
    x = px.asarray(host)
    assert_same(px.cumulative_sum(x[1:], axis=axis), np.cumsum(host[1:], axis))
    assert_same(px.cumulative_prod(x, axis=axis), np.cumprod(host, axis))


# On a GPU these are rows that are compared, rows that share a tile or fill one, and rows in passes.
@pytest.mark.parametrize(
    "shape",
    [(1,), (300, 2), (9, 64), (100, 65), (9, 256), (3, 2304), (2, 2305), (2, 4352), (3, 4353), (200_003,)],
)
@pytest.mark.parametrize("descending", [False, True])
def test_sorting_every_shape(device, shape, descending):
    check_sort(drawn(shape, "float32"), "float32", descending=descending)


# A GPU has kernels for each size of element, and not for each dtype.
@pytest.mark.parametrize("dtype", sampled("int16", *HALVES, "int32", "uint32", "int64", "uint64", "float64"))
def test_sorting_every_dtype(device, dtype):
    for shape in [(5, 40), (3, 500), (9001,)]:
        for descending in (False, True):
            check_sort(drawn(shape, dtype), dtype, descending=descending)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_sorting_along_any_axis(device, axis):
    for shape in [(4, 70, 5), (4, 0, 5)]:
        check_sort(drawn(shape, "float32"), "float32", axis)


def test_sorting_views_and_patterns(device):
    host = normal(10_000)
    for view in (np.s_[3:], np.s_[::-2]):
        assert_same(px.sort(px.asarray(host)[view]), np.sort(host[view]))
    for pattern in (np.zeros(10_000), np.arange(10_000), -np.arange(10_000), np.arange(10_000) % 2 * 65536):
        check_sort(pattern.astype("int32"), "int32")


def test_nan_of_either_sign_is_last(device):
    x = px.asarray(np.array([1, -np.nan, 2, np.nan, 0], "float32"))
    assert px.argsort(x).tolist() == [4, 0, 2, 1, 3]
    assert px.argsort(x, descending=True, stable=False).tolist() == [2, 0, 4, 1, 3]


def test_complex_numbers_sort_by_their_real_parts_first(device):
    host = (whole_numbers((3, 40)) + 1j * whole_numbers((3, 40), seed=1)).astype("complex64")
    host[0, :3] = [complex(np.nan, 1), complex(-9, np.nan), complex(np.nan, np.nan)]
    assert_same(px.argsort(px.asarray(host)), np.argsort(host, kind="stable"))
    assert_same(px.sort(px.asarray(host[1]), descending=True), np.sort(host[1])[::-1])


@pytest.mark.parametrize("dtype", sampled("int8", "int64", "float32"))
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(device, dtype, side):
    sought = drawn((7, 50), dtype, 1)
    for length in (0, 1, 2, 7, 8, 1000):
        host = np.sort(drawn(length, dtype))
        x = to_px(host, dtype)
        assert_same(px.searchsorted(x, to_px(sought, dtype), side=side), np.searchsorted(host, sought, side))
        assert_same(px.searchsorted(x, x[1:], side=side), np.searchsorted(host, host[1:], side))


def test_searchsorted_with_a_sorter_or_a_number(device):
    x = px.asarray([5, 1, 3, 3])
    assert px.searchsorted(x, px.asarray([2.5, 3.0, 9.0]), sorter=px.argsort(x)).tolist() == [1, 1, 4]
    assert_same(px.searchsorted(px.sort(x), 3, side="right"), np.int64(3))
    assert_same(px.searchsorted(px.sort(x), 3.5), np.int64(3))
    with pytest.raises(px.IndexError):
        px.searchsorted(x, 3, sorter=px.asarray([0, 1, 2, 4])).item()


@pytest.mark.parametrize("dtype", ["int32", "float32", "complex64"])
@pytest.mark.parametrize("shape", [(), (0, 3), (5, 9), (9000,)])
def test_unique(device, dtype, shape):
    host = np.asarray(drawn(shape, "int32" if dtype == "int32" else "float32"), dtype)
    if dtype == "complex64":
        host.imag = whole_numbers(shape) > 0
    x = px.asarray(host)
    # Only a stable sort fixes the order of the NaNs.
    expected = np.unique(host, return_index=True, return_inverse=True, return_counts=True, equal_nan=False)
    values, _, inverse, counts = expected
    assert_same(px.unique_values(x), values)
    for result, fields in [
        (
            px.unique_all(x),
            dict(zip(["values", "indices", "inverse_indices", "counts"], expected, strict=True)),
        ),
        (px.unique_counts(x), {"values": values, "counts": counts}),
        (px.unique_inverse(x), {"values": values, "inverse_indices": inverse}),
    ]:
        assert result._fields == tuple(fields)
        for name, field in fields.items():
            assert_same(getattr(result, name), field)


def test_the_results_of_unique_can_be_pickled(device):
    result = pickle.loads(pickle.dumps(px.unique_counts(px.asarray([True, False, True]))))
    assert (result.values.tolist(), result.counts.tolist()) == ([False, True], [1, 2])


@pytest.mark.parametrize("dtype", ["int32", "float32", "complex64"])
@pytest.mark.parametrize("members", [0, 1, 16, 17, 200])
def test_isin(device, dtype, members):
    pool = drawn(400, "int32" if dtype == "int32" else "float32").astype(dtype)
    host, others = pool[:60].reshape(3, 20), pool[55 : 55 + members]
    expected = (host[..., None] == others).any(-1)
    assert_same(px.isin(px.asarray(host), px.asarray(others)), expected)
    assert_same(px.isin(px.asarray(host), px.asarray(others), invert=True), ~expected)


def test_isin_goes_by_value(device):
    small = px.asarray([44, 255], dtype=px.uint8)
    assert px.isin(small, 300).tolist() == [False, False]
    assert (px.isin(255, small).item(), px.isin(-1, small).item()) == (True, False)
    huge = px.asarray(np.array([2**64 - 1, 3], "uint64"))
    assert px.isin(huge, px.arange(-20, 20)).tolist() == [False, True]
    assert px.isin(px.asarray([-1, 3]), huge).tolist() == [False, True]


@pytest.mark.parametrize("shape", [(0,), (1,), (3840,), (3841,), (4, 0), (5, 1, 7), (300, 301)])
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_nonzero(device, shape, share):
    host = np.where(np.random.default_rng(0).random(shape) < share, np.float32("nan"), np.float32(-0.0))
    result = px.nonzero(px.asarray(host))
    assert isinstance(result, tuple)
    for actual, expected in zip(result, np.nonzero(host), strict=True):
        assert_same(actual, expected)


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("shape", [(3, 4), (0, 4), (1, 1)])
def test_repeat(device, shape, axis):
    host = normal(shape)
    each = np.random.default_rng(0).integers(0, 4, host.size if axis is None else shape[axis], "uint8")
    for repeats in (0, 1, 3, np.array([2]), each):
        ours = px.asarray(repeats) if isinstance(repeats, np.ndarray) else repeats
        assert_same(px.repeat(px.asarray(host), ours, axis=axis), np.repeat(host, repeats, axis))


@pytest.mark.parametrize(
    "call",
    [
        "cumulative_sum(x[:1])",
        "sort(x)",
        "repeat(x, 1)",
        "unique_values(x)",
        "take_along_axis(x, px.arange(2))",
    ],
)
def test_a_result_is_an_array_of_its_own(device, call):
    x = px.asarray([1.0, 2.0])
    result = eval("px." + call)
    x[0] = 7
    assert result[0].item() == 1
    result[...] = 0
    assert x.tolist() == [7, 2]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("cumulative_sum(m)", px.ValueError, "name the axis"),
        ("cumulative_prod(v, axis=1)", px.AxisError, "cumulative_prod"),
        ("cumulative_sum(v * 1j, dtype=px.float32)", px.TypeError, "complex"),
        ("sort(v[0])", px.AxisError, "sort"),
        ("argsort(m, axis=2)", px.AxisError, "argsort"),
        ("searchsorted(m, v)", px.ValueError, "vector"),
        ("searchsorted(v, v, side='middle')", px.ValueError, "middle"),
        ("searchsorted(v, v * 1j)", px.TypeError, "complex"),
        ("searchsorted(v, v, sorter=v[1:])", px.ShapeMismatch, "sorter"),
        ("searchsorted(v, v, sorter=v * 1.0)", px.TypeError, "sorter"),
        ("isin(1, 2)", px.TypeError, "isin"),
        ("nonzero(v[0])", px.ValueError, "nonzero"),
        ("repeat(v, -1)", px.ValueError, "repeat"),
        ("repeat(v, 1.5)", px.TypeError, "integers"),
        ("repeat(v, 2**62)", px.ValueError, "repeat"),
        ("repeat(v, v - 1)", px.ValueError, "negative"),
        ("repeat(v, v * 0 + (2**63 - 1))", px.ValueError, "int64"),
        ("repeat(v, v * 2**59)", px.ValueError, "repeat"),
        ("repeat(v, v[1:])", px.ShapeMismatch, "repeat"),
        ("repeat(v, v * 1.0)", px.TypeError, "integers"),
    ],
)
def test_what_is_refused(device, call, error, message):
    with pytest.raises(error, match=message):
        eval("px." + call, {"px": px, "v": px.arange(3), "m": px.zeros((2, 2))})


@pytest.mark.parametrize("function", [px.sort, px.cumulative_sum, px.unique_values, lambda x: x[x > 0]])
def test_a_bad_index_in_the_operand_is_not_lost(device, function):
    with pytest.raises(px.IndexError, match="99"):
        function(px.take(px.arange(5.0), px.asarray([0, 99, 1]))).tolist()


def test_a_sort_keeps_its_workspace_in_the_budget(device, memory):
    host = normal(MIB)
    x = px.asarray(host)
    used = memory.stats().used_bytes
    memory.set_budget(used + 7 * MIB)
    with pytest.raises(px.BudgetExceeded):
        px.sort(x)
    assert memory.stats().used_bytes == used
    memory.set_budget(used + 16 * MIB)
    assert_close(px.sort(x), np.sort(host), scale=0)
    assert memory.stats().peak_bytes <= used + 16 * MIB


@pytest.mark.slow
def test_arrays_larger_than_a_binding(device):
    host = np.random.default_rng(0).integers(0, 256, 17 * MIB, "uint8")
    x = px.asarray(host)
    assert_same(px.cumulative_sum(x), np.cumsum(host, dtype="uint64"))
    assert_same(px.argsort(x), np.argsort(host, kind="stable"))
    assert_same(px.nonzero(x)[0], np.nonzero(host)[0])
