"""`take`, index arrays and `scatter_add`."""

import numpy as np
import pytest

import phalanx as px
from checks import ALL_DTYPES, ALL_INTEGERS, HALVES, NUMBERS, assert_same, cast, to_px, whole_numbers
from programs.replay import positions, scatter_add


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_take_of_every_dtype(device, dtype):
    x, indices = whole_numbers((6, 7), dtype), positions(0, 50, 6, "int64")
    assert_same(px.take(to_px(x, dtype), px.asarray(indices), axis=0), x[indices], dtype)


@pytest.mark.parametrize("axis", [0, -1, None])
def test_take(device, axis):
    x = whole_numbers((6, 7, 8))
    for shape, index_dtype in [((), "int64"), ((0,), "int64"), ((3, 50), "int32")]:
        indices = positions(0, shape, 6, index_dtype)
        assert_same(px.take(px.asarray(x), px.asarray(indices), axis=axis), np.take(x, indices, axis))


@pytest.mark.parametrize(
    "key",
    [
        "i",
        ":, i",
        "..., i",
        "1, i",
        "i, 1",
        "1, :, i",
        "None, i, ::-1",
        ":, i, :, 2",
        "0, ..., i",
        ":, 1, i, 2",
        "[2, 0]",
        "[]",
    ],
)
def test_an_index_array_in_a_subscript(device, key):
    x, i = np.arange(360).reshape(3, 4, 5, 6), positions(0, (2, 7), 3, "int64")
    expected = eval(f"x[{key}]", {"x": x, "i": i})
    assert_same(eval(f"x[{key}]", {"x": px.asarray(x), "i": px.asarray(i)}), expected)
    assert_same(eval(f"x[{key}]", {"x": px.asarray(x), "i": i}), expected)


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize(
    ("shape", "axis", "count"),
    [((5,), 0, 9), ((4, 6, 3), 1, 50), ((64, 16), 0, 30_000), ((100_000,), 0, 200_000)],
)
def test_scatter_add(device, shape, axis, count, dtype):
    host, indices = whole_numbers(shape, dtype), positions(1, count, shape[axis], "int64")
    values = whole_numbers(np.take(host, indices, axis).shape, dtype, 2)
    x = px.asarray(host)
    assert_same(
        px.scatter_add(x, px.asarray(indices), px.asarray(values), axis),
        scatter_add(host, indices, values, axis),
    )
    assert_same(px.scatter_add(x, px.asarray(indices), 1, axis=axis), scatter_add(host, indices, 1, axis))
    assert_same(x, host)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "uint32", "uint64", *HALVES])
def test_scatter_add_rounds_or_wraps_once(device, dtype):
    host, indices = whole_numbers(5, dtype), positions(1, 30_000, 5, "int64")
    values = np.abs(whole_numbers(30_000, dtype, 2))
    x, at = to_px(host, dtype), px.asarray(indices)
    for ours, theirs in [(to_px(values, dtype), values.astype("int64")), (3, 3)]:
        expected = scatter_add(host.astype("int64"), indices, theirs, 0)
        assert_same(px.scatter_add(x, at, ours), cast(expected, dtype), dtype)


@pytest.mark.parametrize("dtype", ALL_INTEGERS)
def test_positions_of_every_integer_dtype(device, dtype):
    # The axis is longer than a byte can count.
    host = np.arange(300, dtype="float32")
    indices = positions(0, 500, min(np.iinfo(dtype).max, 300), dtype)
    x = px.asarray(host)
    assert_same(x[indices], host[indices])
    assert_same(px.scatter_add(x, px.asarray(indices), 1), scatter_add(host, indices, 1, 0))


@pytest.mark.parametrize("dtype", ALL_INTEGERS)
@pytest.mark.parametrize(
    "function", [px.take, lambda x, i: px.scatter_add(x, i, 1)], ids=["take", "scatter_add"]
)
def test_a_position_out_of_range_is_an_index_error(device, function, dtype):
    x = px.asarray([1.0, 2.0, 3.0])
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    for position in (3, high, *((-4, low) if low else (high // 2 + 1,))):
        with pytest.raises(px.IndexError):
            function(x, px.asarray(np.array([0, position], dtype))).tolist()
        px.synchronize(device)
        assert x.tolist() == [1, 2, 3]


def test_the_error_follows_whatever_is_made_from_the_result(device, tmp_path):
    bad, good = px.take(px.arange(3), px.asarray([7])), px.arange(3) + 1
    px.eval(bad, good)
    assert good.tolist() == [1, 2, 3]
    for read in (bad.tolist, bad.tolist, px.sum(bad * 2).item, lambda: px.save(tmp_path / "x.npy", bad)):
        with pytest.raises(px.IndexError):
            read()
    assert list(tmp_path.iterdir()) == []


def test_synchronize_reports_an_unread_error_once(device):
    px.eval(px.take(px.arange(3), px.asarray([7])))
    with pytest.raises(px.IndexError):
        px.synchronize(device)
    px.synchronize(device)


def test_nothing_can_be_taken_from_an_empty_axis(device):
    with pytest.raises(px.IndexError):
        px.take(px.zeros(0), px.asarray([0])).tolist()


@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [
        ("x[np.array([2**64 - 1], 'uint64')].tolist()", px.IndexError, "out of range"),
        ("x[[0.0]]", px.IndexError, "integers"),
        ("x[x]", px.IndexError, "float32"),
        ("px.take(x, x)", px.TypeError, "float32"),
        ("px.take(x, i, axis=2)", px.AxisError, "take"),
        ("px.scatter_add(x, i, px.ones((3, 2)))", px.ShapeMismatch, "scatter_add"),
    ],
)
def test_what_is_refused(device, statement, error, message):
    with pytest.raises(error, match=message):
        exec(statement, {"np": np, "px": px, "x": px.zeros((2, 2)), "i": px.arange(2)})


def test_a_bad_index_is_reported_even_if_its_element_is_not_read(device):
    for use in (lambda y: y[0], lambda y: (y + 1)[:1] * 2, lambda y: px.sum(y[::2])):
        with pytest.raises(px.IndexError, match="99"):
            use(px.take(px.arange(5.0), px.asarray([0, 99, 1]))).tolist()


def test_overwriting_a_spoiled_array_whole_repairs_it(device):
    y = px.take(px.arange(5), px.asarray([7]))
    for spoiled in (px.argmax(y), y):
        with pytest.raises(px.IndexError):
            spoiled.tolist()
    y[...] = 3
    assert y.tolist() == [3]


def test_an_integer_array_without_axes_is_a_plain_index_in_a_write(device):
    x = px.asarray([1, 5, 2])
    x[px.argmax(x)] = 0
    assert x.tolist() == [1, 0, 2]
