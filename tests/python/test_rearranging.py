"""Random calls of the functions that move, repeat, mask and difference elements, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, mutually_broadcastable_shapes

import phalanx as px
from checks import assert_all_same, assert_same, launching, normal, sampled, special_values, to_px

examples = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def shapes(min_dims=0):
    return array_shapes(min_dims=min_dims, max_dims=3, min_side=0, max_side=5)


def axes_of(shape):
    return st.integers(-len(shape), len(shape) - 1)


def operands(shape, device):
    """The same numbers on the device, where they are stored backwards, and on the host."""
    host = np.random.default_rng(0).integers(-3, 4, shape, dtype="int32")
    return px.flip(px.asarray(np.flip(host), dtype=px.int32, device=device)), host


def assert_each_same(results, expected):
    assert isinstance(results, tuple)
    for result, values in zip(results, expected, strict=True):
        assert_same(result, values)


@examples
@given(shape=shapes(), data=st.data())
def test_moveaxis(session_device, shape, data):
    x, host = operands(shape, session_device)
    count = data.draw(st.integers(0, len(shape)))
    source = tuple(data.draw(st.permutations(range(len(shape))))[:count])
    destination = tuple(data.draw(st.permutations(range(-len(shape), 0)))[:count])
    assert_same(px.moveaxis(x, source, destination), np.moveaxis(host, source, destination))


@examples
@given(shape=shapes(1), data=st.data())
def test_unstack(session_device, shape, data):
    x, host = operands(shape, session_device)
    axis = data.draw(axes_of(shape))
    assert_each_same(px.unstack(x, axis=axis), np.moveaxis(host, axis, 0))


@examples
@given(shapes=mutually_broadcastable_shapes(num_shapes=3, max_dims=3, min_side=0, max_side=3))
def test_broadcast_arrays(session_device, shapes):
    arrays, hosts = zip(*(operands(shape, session_device) for shape in shapes.input_shapes), strict=True)
    assert_each_same(px.broadcast_arrays(*arrays), np.broadcast_arrays(*hosts))


@examples
@given(shape=shapes(), repetitions=st.lists(st.integers(0, 3), max_size=4).map(tuple))
def test_tile(session_device, shape, repetitions):
    x, host = operands(shape, session_device)
    assert_same(px.tile(x, repetitions), np.tile(host, repetitions))


@examples
@given(shape=shapes(1), data=st.data())
def test_roll(session_device, shape, data):
    x, host = operands(shape, session_device)
    axes = data.draw(st.lists(axes_of(shape), min_size=1, max_size=4).map(tuple))
    shifts = data.draw(st.tuples(*(st.integers(-12, 12) for _ in axes)))
    for shift, axis in [(shifts, axes), (shifts[0], axes), (shifts[0], None)]:
        assert_same(px.roll(x, shift, axis=axis), np.roll(host, shift, axis))


@examples
@given(shape=shapes(2), k=st.integers(-6, 6))
def test_triangles(session_device, shape, k):
    x, host = operands(shape, session_device)
    assert_all_same(
        [("tril", px.tril(x, k=k), np.tril(host, k)), ("triu", px.triu(x, k=k), np.triu(host, k))]
    )


@examples
@given(lengths=shapes(), indexing=st.sampled_from(["xy", "ij"]))
def test_meshgrid(session_device, lengths, indexing):
    pairs = [operands((length,), session_device) for length in lengths]
    grids = px.meshgrid(*(x for x, _ in pairs), indexing=indexing)
    assert_each_same(grids, np.meshgrid(*(host for _, host in pairs), indexing=indexing))


@examples
@given(shape=shapes(1), n=st.integers(1, 3), data=st.data())
def test_diff(session_device, shape, n, data):
    x, host = operands(shape, session_device)
    axis = data.draw(axes_of(shape))
    assert_same(px.diff(x, axis=axis, n=n), np.diff(host, n, axis))
    expected = np.diff(host, n, axis, prepend=np.int32(7), append=2 * host)
    assert_same(px.diff(x, axis=axis, n=n, prepend=7, append=2 * x), expected)


@examples
@given(shape=shapes(1), keepdims=st.booleans(), data=st.data())
def test_count_nonzero(session_device, shape, keepdims, data):
    x, host = operands(shape, session_device)
    axis = data.draw(st.none() | axes_of(shape))
    expected = np.count_nonzero(host, axis, keepdims=keepdims)
    assert_same(px.count_nonzero(x, axis=axis, keepdims=keepdims), expected)


@pytest.mark.parametrize("dtype", sampled("bool", "uint8", "bfloat16", "float32"))
def test_special_values_are_moved_masked_and_counted(device, dtype):
    host = np.resize(special_values(dtype), (9, 7))
    x = to_px(host, dtype)
    assert_all_same(
        [
            ("tril", px.tril(x, k=1), np.tril(host, 1), dtype),
            ("roll", px.roll(x, 2, axis=1), np.roll(host, 2, 1), dtype),
            ("tile", px.tile(x, (2, 3)), np.tile(host, (2, 3)), dtype),
            ("count_nonzero", px.count_nonzero(x, axis=0), np.count_nonzero(host, 0)),
        ]
    )


def test_complex_numbers(device):
    host = (np.arange(12) * (1 - 2j)).astype("complex64").reshape(3, 4) ** 2
    x = px.asarray(host)
    assert_all_same(
        [
            ("triu", px.triu(x.T), np.triu(host.T)),
            ("roll", px.roll(x, (1, 2), axis=(0, 1)), np.roll(host, (1, 2), (0, 1))),
            ("tile", px.tile(x, (2, 3)), np.tile(host, (2, 3))),
            ("diff", px.diff(x, append=1j), np.diff(host, append=np.complex64(1j))),
        ]
    )


@pytest.mark.parametrize(
    "call",
    [
        "px.roll(x, 0)",
        "px.roll(x, 2, axis=0)",
        "px.tile(x, ())",
        "px.tril(x, k=9)",
        "px.diff(x, n=0)",
        "px.meshgrid(x[0])[0]",
    ],
)
def test_a_call_that_changes_nothing_still_gives_a_new_array(device, call):
    x = px.ones((2, 2))
    result = eval(call)
    result[...] = 0
    assert x.tolist() == [[1, 1], [1, 1]]


def test_moved_axes_and_parts_write_through(device):
    x = px.zeros((2, 3), dtype=px.int32)
    px.moveaxis(x, 0, 1)[2] = 1
    px.unstack(x)[0][...] += 5
    assert x.tolist() == [[5, 5, 6], [0, 0, 1]]


def test_grids_and_triangles_are_fused(device):
    line = px.asarray(np.arange(8, dtype="int32"))
    with launching(device, 1):
        across, down = px.meshgrid(line, line)
        result = px.tril(across * down)
        px.eval(result)
    assert_same(result, np.tril(np.outer(np.arange(8), np.arange(8))).astype("int32"))


def test_extreme_arguments(device):
    x, host = operands((3, 3), device)
    assert_same(px.roll(x, (-(2**63), 2**63 - 1), axis=(0, 0)), np.roll(host, -1, 0))
    assert_same(px.tril(x, k=2**63 - 1), host)
    assert_same(px.triu(x, k=-(2**63)), host)
    assert px.diff(x, n=2**63 - 1).shape == (3, 0)
    assert px.diff(px.zeros((0, 2**40)), n=2**39).shape == (0, 2**39)
    assert px.tile(x, (2**20, 2**20))[-1, -1].item() == host[-1, -1]
    assert px.tile(px.reshape(x, (1,) * 30 + (3, 3)), (2,)).shape == (1,) * 30 + (3, 6)


def test_differences_of_bools_and_of_high_order(device):
    truths = np.array([True, True, False, True])
    assert_same(px.diff(px.asarray(truths)), np.diff(truths))
    x, host = operands((100,), device)
    assert_same(px.diff(x, n=60), np.diff(host, 60))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("px.moveaxis(x, (0, 1), 0)", px.ValueError),
        ("px.moveaxis(x, (0, 0), (0, 1))", px.ValueError),
        ("px.moveaxis(x, 2, 0)", px.AxisError),
        ("px.unstack(x[0, 0])", px.AxisError),
        ("px.unstack(px.zeros(2**40))", px.ValueError),
        ("px.broadcast_arrays(x, x.T)", px.ShapeMismatch),
        ("px.broadcast_arrays(x, 1)", px.TypeError),
        ("px.tile(x, (-1,))", px.ValueError),
        ("px.tile(x, (2**62, 2**62))", px.ValueError),
        ("px.tile(x, (2**40, 2**40))", px.ValueError),
        ("px.tile(x, (1,) * 33)", px.ValueError),
        ("px.expand_dims(x, axis=tuple(range(31)))", px.ValueError),
        ("px.meshgrid(*[x[0, :1]] * 33)", px.ValueError),
        ("px.meshgrid(x[0], indexing='yx')", px.ValueError),
        ("px.roll(x, (1, 2, 3), axis=(0, 1))", px.ValueError),
        ("px.roll(x, 1, axis=2)", px.AxisError),
        ("px.roll(x, 0.5)", px.TypeError),
        ("px.tril(x[0])", px.ValueError),
        ("px.diff(x, n=-1)", px.ValueError),
        ("px.diff(x[0, 0])", px.AxisError),
        ("px.diff(x, prepend=x.T)", px.ShapeMismatch),
    ],
)
def test_bad_arguments(device, call, error):
    with pytest.raises(error):
        eval(call, {"px": px, "x": px.zeros((2, 3))})


def test_equal_parts_are_joined_by_one_kernel(device):
    host = normal((70, 6, 16))
    x = px.asarray(host)

    def rotate(xp, x):
        a, b = xp.exp(x[..., :8]), x[..., 8:]
        return xp.concat([a - b, b + a], axis=-1), xp.stack([a, b, xp.zeros_like(a)], axis=-1)

    with launching(device, 3):
        ours = rotate(px, x)
    for actual, expected in zip(ours, rotate(np, host.astype("float64")), strict=True):
        np.testing.assert_allclose(np.asarray(actual), expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_parts_of_every_kind_are_joined(device, seed):
    host = np.arange(60, dtype="float32").reshape(3, 4, 5)
    kinds = [
        lambda xp, x: x,
        lambda xp, x: x[:2] + 1,
        lambda xp, x: x[:0],
        lambda xp, x: x - xp.max(x, axis=-1, keepdims=True),
        lambda xp, x: x - xp.sum(x, axis=1, keepdims=True),
        lambda xp, x: xp.astype(x, xp.int16),
        lambda xp, x: xp.take(x, xp.asarray([2, 0, 1]), axis=0),
        lambda xp, x: x @ xp.eye(5, dtype=x.dtype),
        lambda xp, x: sum(xp.asarray(host + n) for n in range(7)),
    ]
    chosen = np.random.default_rng(seed).choice(kinds, 24)
    x = px.asarray(host)
    parts = [kind(px, x) for kind in chosen]
    joined = px.concat(parts)
    x += 1
    assert_same(joined, np.concat([kind(np, host) for kind in chosen]))
