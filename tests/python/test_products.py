"""The parts of linear algebra that need no factorization, or only its results."""

import numpy as np
import pytest

import phalanx as px
from checks import HALVES, assert_same, cast, to_px, whole_numbers
from matrices import assert_near, conditioned, gaussian, real_dtype, wide
from matrices import dtype as dtype
from phalanx import linalg


@pytest.mark.parametrize(
    "shapes",
    [
        ((5,), (5,)),
        ((3, 4, 5), (5, 2)),
        ((2, 33, 67), (2, 67, 17)),
        ((33, 67), (3, 67, 17)),
        ((2, 0), (0, 3)),
    ],
    ids=str,
)
def test_complex_matmul(device, shapes):
    a, b = gaussian(shapes[0], "complex64"), gaussian(shapes[1], "complex64", 1)
    assert_near(px.asarray(a) @ px.asarray(b), wide(a) @ b, "complex64")
    assert_near(px.asarray(a.real) @ px.asarray(b), wide(a.real) @ b, "complex64")


def test_matmul_of_views(device, dtype):
    a = gaussian((41, 43), dtype)
    x = px.asarray(a)
    assert_near(x[1:, 3:].T @ px.conj(x[:-1, ::2]), wide(a[1:, 3:]).T @ np.conj(a[:-1, ::2]), dtype)


@pytest.mark.parametrize("name", HALVES)
@pytest.mark.parametrize("sides", [(16, 24), (17, 9)], ids=str)
def test_long_sums_of_halves_are_rounded_once(device, name, sides):
    a, b = abs(whole_numbers((sides[0], 8192))), abs(whole_numbers((8192, sides[1]), seed=1))
    assert_same(to_px(a, name) @ to_px(b, name), cast(a @ b, name), name)


@pytest.mark.parametrize(
    ("left", "right", "axes"),
    [
        ((3, 4, 5), (4, 5, 2), 2),
        ((3,), (2, 2), 0),
        ((), (), 0),
        ((3, 4, 5), (5, 2, 3), ([2, 0], [0, -1])),
        ((3, 4), (3, 4), ((0, 1), (0, 1))),
        ((3, 0), (0, 2), 1),
    ],
    ids=str,
)
def test_tensordot(device, left, right, axes):
    a, b = whole_numbers(left, "int32"), whole_numbers(right, "int32", 1)
    for function in (px.tensordot, linalg.tensordot):
        assert_same(function(px.asarray(a), px.asarray(b), axes=axes), np.tensordot(a, b, axes))


@pytest.mark.parametrize(
    ("left", "right", "axis"), [((3,), (3,), -1), ((4, 1, 3), (5, 3), -1), ((2, 3, 5), (3, 1), -2)], ids=str
)
def test_vecdot_and_cross(device, dtype, left, right, axis):
    a, b = gaussian(left, dtype), gaussian(right, dtype, 1)
    ours = px.asarray(a), px.asarray(b)
    assert_near(px.vecdot(*ours, axis=axis), np.vecdot(wide(a), b, axis=axis), dtype)
    assert_near(linalg.cross(*ours, axis=axis), np.cross(wide(a), b, axis=axis), dtype)


def test_vecdot_keeps_a_narrow_dtype(device):
    assert_same(linalg.vecdot(px.full(3, 100, dtype=px.int8), px.ones(3, dtype=px.int8)), np.int8(44))
    assert_same(px.vecdot(px.ones(5000, dtype=px.float16), px.ones(5000, dtype=px.float16)), np.float16(5000))


def test_outer(device):
    a, b = whole_numbers(3, "int32"), whole_numbers(4, "float32")
    assert_same(linalg.outer(px.asarray(a), px.asarray(b)), np.outer(a, b).astype("float32"))


@pytest.mark.parametrize("offset", [0, 2, -1, 5, -3, 1000])
def test_diagonal_and_trace(device, offset):
    a = whole_numbers((2, 5, 3), "int32")
    x = px.asarray(a).mT[:, ::-1]
    assert_same(linalg.diagonal(x, offset=offset), np.linalg.diagonal(a.mT[:, ::-1], offset=offset))
    assert_same(linalg.trace(x, offset=offset), np.linalg.trace(a.mT[:, ::-1], offset=offset))


def test_a_diagonal_is_a_view(device):
    x = px.zeros((2, 3))
    linalg.diagonal(x, offset=1)[...] = 7
    assert x.tolist() == [[0, 7, 0], [0, 0, 7]]
    assert linalg.diagonal(x, offset=-(2**63)).shape == (0,)
    assert linalg.trace(x, dtype=px.int8).dtype == px.int8


@pytest.mark.parametrize("n", [0, 1, 2, 5, -1, -3])
def test_matrix_power(device, n):
    a = conditioned((2, 3, 3))
    x = px.asarray(a)
    result = linalg.matrix_power(x, n)
    assert_near(result, np.linalg.matrix_power(wide(a), n), "float32")
    result[...] = 0
    assert_same(x, a)


def test_powers_of_integers_are_exact(device):
    assert linalg.matrix_power(px.asarray([[1, 1], [1, 0]]), 90)[0, 1].item() == 2880067194370816120


@pytest.mark.parametrize("order", [2, 1, 0, 3, -1, 0.5, np.inf, -np.inf])
def test_vector_norm(device, dtype, order):
    a = gaussian((2, 3, 5), dtype)
    for options in ({}, {"axis": (0, -1), "keepdims": True}):
        expected = np.linalg.vector_norm(wide(a), ord=order, **options)
        assert_near(linalg.vector_norm(px.asarray(a), ord=order, **options), expected, real_dtype(dtype))


@pytest.mark.parametrize("order", ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf])
def test_matrix_norm(device, dtype, order):
    a = conditioned((2, 3, 5), dtype)
    for keepdims in (False, True):
        expected = np.linalg.matrix_norm(wide(a), ord=order, keepdims=keepdims)
        assert_near(
            linalg.matrix_norm(px.asarray(a), ord=order, keepdims=keepdims), expected, real_dtype(dtype)
        )


def test_norms_of_other_dtypes_and_of_nothing(device):
    assert_same(linalg.vector_norm(px.asarray([3, 4])), np.float32(5))
    assert_same(linalg.vector_norm(px.asarray([3000, 4000], dtype=px.float16)), np.float16(5000))
    assert linalg.vector_norm(px.ones(0), ord=np.inf).item() == 0
    assert linalg.matrix_norm(px.ones((0, 3)), ord=2).item() == 0


def test_bad_arguments(device):
    x = px.ones((2, 3))
    for call, error in [
        (lambda: px.tensordot(x, x, axes=1), px.ShapeMismatch),
        (lambda: px.tensordot(x, x, axes=3), px.ValueError),
        (lambda: px.tensordot(x, x, axes=([0, 0], [0, 0])), px.ValueError),
        (lambda: px.tensordot(x, x, axes=([0], [0, 1])), px.ShapeMismatch),
        (lambda: px.tensordot(x, x, axes=([2], [0])), px.AxisError),
        (lambda: px.tensordot(x, x, axes=1.5), px.TypeError),
        (lambda: px.vecdot(x, x[:, :1]), px.ShapeMismatch),
        (lambda: px.vecdot(x[0], x[:, 0]), px.LengthMismatch),
        (lambda: px.vecdot(x, x[0], axis=-2), px.AxisError),
        (lambda: linalg.cross(x.T, x.T), px.ShapeMismatch),
        (lambda: linalg.outer(x, x), px.ShapeMismatch),
        (lambda: linalg.trace(x[0]), px.ShapeMismatch),
        (lambda: linalg.matrix_power(x, 2), px.ShapeMismatch),
        (lambda: linalg.matrix_norm(x, ord=3), px.ValueError),
        (lambda: linalg.matrix_norm(x, ord="max"), px.ValueError),
        (lambda: linalg.vector_norm(x, axis=2), px.AxisError),
    ]:
        with pytest.raises(error):
            call()
