import numpy as np
import pytest

import phalanx as px
from checks import DTYPES, FLOATS, assert_close, assert_fields, assert_same, normal, whole_numbers

SHAPES = [
    ((5,), (5,)),
    ((5,), (5, 3)),
    ((4, 5), (5,)),
    ((1, 1), (1, 1)),
    ((33, 65), (65, 17)),
    ((3, 4, 5), (5, 2)),
    ((5,), (3, 5, 2)),
    ((2, 1, 4, 5), (3, 5, 6)),
    ((0, 4), (4, 3)),
    ((0, 2, 4), (4, 3)),
]
LAYOUTS = {
    "transposed": lambda xp, x: x.T,
    "offset": lambda xp, x: x[1:, 1:],
    "stepped": lambda xp, x: x[::2, ::2],
    "reversed": lambda xp, x: x[::-1, ::-1],
    "broadcast": lambda xp, x: xp.broadcast_to(x[0], x.shape),
    "pending": lambda xp, x: x.T + 1,
}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shapes", SHAPES, ids=str)
def test_shapes_and_dtypes(device, shapes, dtype):
    a, b = whole_numbers(shapes[0], dtype, 1), whole_numbers(shapes[1], dtype, 2)
    assert_same(px.matmul(px.asarray(a), px.asarray(b)), a @ b)


@pytest.mark.parametrize("left", LAYOUTS)
@pytest.mark.parametrize("right", LAYOUTS)
def test_layouts(device, left, right):
    def product(xp):
        a, b = (
            LAYOUTS[name](xp, xp.asarray(whole_numbers((70, 70), seed=n)))
            for n, name in enumerate((left, right))
        )
        return a[:, :35] @ b[:35]

    assert_same(product(px), product(np))


@pytest.mark.parametrize("dtype", FLOATS)
def test_products_keep_the_full_precision_of_their_dtype(device, dtype):
    a, b = normal((128, 512), dtype, 1), normal((512, 128), dtype, 2)
    assert_close(px.asarray(a) @ px.asarray(b), a.astype(np.longdouble) @ b.astype(np.longdouble))


def test_mixed_dtypes_promote(device):
    assert_same(px.arange(3) @ px.ones((3, 2)), np.full(2, 3, "float32"))


def test_an_empty_inner_axis_gives_zeros_from_a_dirty_pool(device):
    px.eval(*[px.asarray(np.full((3, 2, 3), 7, "float32")) for _ in range(8)])
    assert_same(px.zeros((3, 2, 0)) @ px.zeros((3, 0, 3)), np.zeros((3, 2, 3), "float32"))


def test_shapes_that_do_not_fit(device):
    with pytest.raises(
        px.ShapeMismatch, match=r"matmul: inner dimensions differ: \(2, 3\) and \(4, 5\)"
    ) as caught:
        px.zeros((2, 3)) @ px.zeros((4, 5))
    assert_fields(caught.value, op="matmul", expected=(2, 3), got=(4, 5))
    with pytest.raises(px.ShapeMismatch):
        px.zeros((2, 3, 3)) @ px.zeros((4, 3, 3))
    with pytest.raises(ValueError, match="matmul"):
        px.zeros(()) @ px.zeros(3)
    with pytest.raises(px.TypeError, match="matmul"):
        px.zeros(3) @ 2
