import numpy as np
import pytest

import phalanx as px
from checks import (
    ALL_INTEGERS,
    DTYPES,
    FLOATS,
    HALVES,
    MIB,
    assert_close,
    assert_fields,
    assert_same,
    cast,
    normal,
    to_px,
    whole_numbers,
)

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


@pytest.mark.parametrize("dtype", ALL_INTEGERS)
def test_integers_wrap(device, dtype):
    limits = np.iinfo(dtype)
    a, b = np.random.default_rng(0).integers(limits.min, limits.max, (2, 33, 33), dtype, endpoint=True)
    assert_same(px.asarray(a[:, :31].copy()) @ px.asarray(b[:31, :17].copy()), a[:, :31] @ b[:31, :17])
    assert_same(px.asarray(a) @ px.asarray(b[0]), a @ b[0])


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize(
    "shapes",
    [((20, 300), (300, 12)), ((8, 4000), (4000, 8)), ((20, 300), (300,)), ((12, 300), (3, 300, 8))],
    ids=str,
)
def test_halves_are_summed_in_float32_and_rounded_once(device, shapes, dtype):
    # The dtype holds these numbers but not their products, and float32 holds every sum.
    a, b = (np.random.default_rng(n).integers(-63, 64, shape) / 8 for n, shape in enumerate(shapes))
    assert_same(to_px(a, dtype) @ to_px(b, dtype), cast(a @ b, dtype), dtype)


@pytest.mark.parametrize("dtype", HALVES)
def test_halves_use_a_library_wherever_float32_does(device, dtype):
    def uses_library(dtype):
        x = to_px(whole_numbers((40, 40)), dtype)
        return "matmul by" in px.explain(x @ x)

    assert uses_library(dtype) == uses_library("float32")


@pytest.mark.parametrize(
    "transposes",
    [(0, 0), *(pytest.param(each, marks=pytest.mark.slow) for each in [(0, 1), (1, 0), (1, 1)])],
    ids=str,
)
@pytest.mark.parametrize("side", [2044, pytest.param(2045, marks=pytest.mark.slow)])
def test_a_product_that_fills_the_device(device, side, transposes):
    a, b = whole_numbers((side, 36), seed=1), whole_numbers((36, side), seed=2)
    x, y = (
        px.asarray(v.T.copy()).T if flip else px.asarray(v)
        for v, flip in zip((a, b), transposes, strict=True)
    )
    assert_same(x @ y, a @ b)


def test_on_a_gpu_a_matrix_times_a_vector_fuses_with_what_follows(device):
    if device.accelerator == px.Accelerator.CPU:
        pytest.skip("the CPU has loops of its own for it")
    a, v = whole_numbers((40, 30), seed=1), whole_numbers(30, seed=2)
    result = px.asarray(a) @ px.asarray(v) + 1
    assert "matmul" not in px.explain(result)
    assert_same(result, a @ v + 1)


def test_a_very_long_inner_axis(device):
    a = whole_numbers((1_100_000, 8)).clip(-1, 1)
    x = px.asarray(a)
    assert_same(x.T @ x, a.T @ a)


def test_a_long_inner_axis_gives_the_same_bits_each_time(device):
    a, b = normal((8, 50_000), seed=1), normal((50_000, 8), seed=2)
    x, y = px.asarray(a), px.asarray(b)
    first = x @ y
    assert_close(first, a.astype("float64") @ b)
    assert_same(x @ y, np.asarray(first))


def test_a_workspace_is_left_out_where_the_budget_has_no_room(device, memory):
    a, b = whole_numbers((64, 4096), seed=1), whole_numbers((4096, 64), seed=2)
    x, y = px.asarray(a), px.asarray(b)
    memory.set_budget(memory.stats().used_bytes + 64 * 64 * 4)
    assert_same(x @ y, a @ b)


def test_infinities_make_no_nan_at_the_edge_of_a_tile(device):
    a, b = np.ones((33, 35), "float32"), np.ones((35, 17), "float32")
    a[-1, [0, -1]] = b[[0, -1], -1] = np.inf
    expected = np.full((33, 17), 35, "float32")
    expected[-1] = expected[:, -1] = np.inf
    assert_same(px.asarray(a) @ px.asarray(b), expected)


@pytest.mark.slow
def test_operands_larger_than_a_binding(device):
    a, b = whole_numbers((160 * MIB // 4 // 1024, 1024), seed=1), whole_numbers((1024, 8), seed=2)
    assert_same(px.asarray(a) @ px.asarray(b), a @ b)
    assert_same(px.asarray(a[:, :8].copy()) @ px.asarray(b).T, a[:, :8] @ b.T)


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
    with pytest.raises(px.TypeError, match=r"matmul: .*uint64"):
        px.zeros(3, dtype=px.uint64) @ px.zeros(3, dtype=px.int8)
