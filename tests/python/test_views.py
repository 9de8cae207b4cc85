"""Subscripts, the functions that give views, and joins."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import basic_indices

import phalanx as px
from checks import assert_same

SHAPE = (3, 4, 5)
VIEWS = {
    "reshape": lambda xp, x: xp.reshape(x, (-1, 10)),
    "reshape of a slice": lambda xp, x: xp.reshape(x[:, :, ::2], (12, 3), copy=False),
    "permute_dims": lambda xp, x: xp.permute_dims(x, (2, 0, -2)),
    "matrix_transpose": lambda xp, x: xp.matrix_transpose(x),
    "mT": lambda xp, x: x.mT,
    "T": lambda xp, x: x[1].T,
    "expand_dims": lambda xp, x: xp.expand_dims(x, axis=(0, -1)),
    "squeeze": lambda xp, x: xp.squeeze(x[:1, :, :1], axis=-1),
    "flip": lambda xp, x: xp.flip(x),
    "flip of one axis": lambda xp, x: xp.flip(x, axis=1),
    "huge bounds": lambda xp, x: x[-(10**30) : 10**30, :: 10**30, :: -(10**30)],
    "NumPy integers": lambda xp, x: x[np.int32(1), np.uint8(1) :],
}


def numbered():
    host = np.arange(np.prod(SHAPE), dtype="int32").reshape(SHAPE)
    return px.asarray(host), host


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(key=basic_indices(SHAPE, allow_newaxis=True))
def test_subscripts_read_and_write_as_in_numpy(session_device, key):
    with session_device:
        x, host = numbered()
    assert_same(x[key], host[key])
    x[key] = host[key] = -1
    assert_same(x, host)


@pytest.mark.parametrize("name", VIEWS)
def test_views_share_their_elements(device, name):
    x, host = numbered()
    view, expected = VIEWS[name](px, x), VIEWS[name](np, host)
    x += 100
    host += 100
    assert_same(view, expected)
    view[-1] = expected[-1] = -1
    assert_same(x, host)


def test_a_view_of_a_pending_array_writes_through(device):
    x = px.arange(4) * 2
    x[1:][0] = 9
    assert x.tolist() == [0, 9, 4, 6]


def test_reshape_copies_when_it_must_or_is_told_to(device):
    x, host = numbered()
    flat, copied = px.reshape(x.mT, (-1,)), px.reshape(x, (60,), copy=True)
    x[...] = 0
    assert_same(flat, host.mT.ravel())
    assert_same(copied, host.ravel())
    with pytest.raises(px.ValueError, match="reshape"):
        px.reshape(x.mT, (-1,), copy=False)


def test_broadcasting(device):
    x, host = numbered()
    assert_same(px.broadcast_to(x[:, :1], (2, 3, 7, 5)), np.broadcast_to(host[:, :1], (2, 3, 7, 5)))
    assert px.broadcast_shapes((3, 1), (4,), (2, 1, 1)) == (2, 3, 4)
    assert px.broadcast_shapes() == ()


def test_the_most_axes(device):
    host = np.arange(2**10, dtype="int32").reshape((2,) * 10 + (1,) * 22)
    order = tuple(reversed(range(32)))
    assert_same(px.permute_dims(px.asarray(host), order) + 1, host.transpose(order) + 1)


@pytest.mark.parametrize("axis", [0, -1, None])
def test_concat(device, axis):
    x, host = numbered()
    assert_same(px.concat((x, x[::-1] + 1), axis=axis), np.concat((host, host[::-1] + 1), axis=axis))


def test_joins_promote_and_take_empty_parts(device):
    assert_same(px.concat([px.arange(2), px.zeros(0), px.ones(1)]), np.array([0, 1, 1], "float32"))
    assert_same(px.stack([px.arange(2), px.ones(2)], axis=-1), np.array([[0, 1], [1, 1]], "float32"))


@pytest.mark.parametrize("key", [3, -4, (0, 4), (0, 0, 0, 0), (..., ...), 10**30, 1.0, "a"], ids=str)
def test_bad_subscripts(device, key):
    x, host = numbered()
    with pytest.raises(px.IndexError):
        x[key]
    with pytest.raises(px.IndexError):
        x[key] = 0
    assert_same(x, host)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("x[::0]", px.ValueError),
        ("x[1.5:]", px.TypeError),
        ("x.T", px.ValueError),
        ("x[0, 0].mT", ValueError),
        ("px.reshape(x, (7, -1))", px.ShapeMismatch),
        ("px.reshape(x, (-1, -1))", ValueError),
        ("px.permute_dims(x, (0, 1))", ValueError),
        ("px.permute_dims(x, (0, 1, 1))", ValueError),
        ("px.broadcast_to(x, (3, 4, 6))", px.ShapeMismatch),
        ("px.broadcast_to(x, (4, 5))", px.ShapeMismatch),
        ("px.broadcast_shapes((2, 3), (4,))", px.ShapeMismatch),
        ("px.expand_dims(x, axis=4)", px.AxisError),
        ("px.squeeze(x, axis=0)", ValueError),
        ("px.concat([])", px.ValueError),
        ("px.concat([x, x.mT])", px.ShapeMismatch),
        ("px.stack([x, x[1:]])", px.ShapeMismatch),
    ],
)
def test_bad_arguments(device, call, error):
    with pytest.raises(error) as caught:
        eval(call, {"px": px, "x": px.zeros(SHAPE)})
    assert isinstance(caught.value, px.Error)


def test_the_dtype_of_joined_arrays_does_not_depend_on_their_order(device):
    for dtypes in itertools.permutations([px.int8, px.uint64, px.float32]):
        parts = [px.ones(1, dtype=dtype) for dtype in dtypes]
        assert_same(px.concat(parts), np.ones(3, "float32"))
        assert px.stack(parts).dtype == px.float32
