"""The CPU cuts a plan into blocks by its layout. Whichever way it cuts, the results are NumPy's."""

import numpy as np
import pytest

import phalanx as px
from checks import assert_same, cast, to_px, whole_numbers

# On both sides of each width at which the interpreter changes its way.
EXTENTS = [1, 2, 3, 4, 7, 8, 16, 31, 33, 64, 127, 129, 200, 512, 515, 1030, 4099]


@pytest.fixture(autouse=True)
def only_the_cpu(device):
    if device != px.Device("cpu"):
        pytest.skip("the cases are chosen for the CPU's interpreter")


def random_shape(random):
    while True:
        shape = tuple(int(n) for n in random.choice(EXTENTS, random.integers(2, 5)))
        if 200 <= np.prod(shape) <= 300_000:
            return shape


def random_view(random, shape, dtype, broadcasts=True):
    """Ours and NumPy's: dense, or permuted, sliced and broadcast."""
    plain = random.random() < 0.4
    if broadcasts and random.random() < 0.4:
        shape = tuple(n if random.random() < 0.5 else 1 for n in shape)
    order = np.arange(len(shape)) if plain or random.random() < 0.5 else random.permutation(len(shape))
    steps = [1 if plain else int(random.choice([1, 1, 1, 1, 2, 3, -1])) for _ in shape]
    margins = [0 if plain else int(random.integers(2)) for _ in shape]
    stored = [
        shape[axis] * abs(step) + margin for axis, step, margin in zip(order, steps, margins, strict=True)
    ]
    host = whole_numbers(stored, dtype, random.integers(1000))
    cut = tuple(slice(margin, None) for margin in margins)
    stride = tuple(slice(None, None, step) for step in steps)
    back = tuple(int(axis) for axis in np.argsort(order))
    return px.permute_dims(px.asarray(host)[cut][stride], back), host[cut][stride].transpose(back)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64"])
def test_elementwise_work_in_any_layout(dtype):
    random = np.random.default_rng(0)
    for _ in range(60):
        shape = random_shape(random)
        (a, x), (b, y), (c, z) = (random_view(random, shape, dtype, n > 0) for n in range(3))
        first, second = a * b - c, px.where(a > c, b, a + a)
        px.eval(first, second)
        assert_same(first, x * y - z)
        assert_same(second, np.where(x > z, y, x + x))
        a[...] = px.maximum(a, b) + c
        assert_same(a, np.maximum(x, y) + z)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_reductions_in_any_layout(dtype):
    random = np.random.default_rng(1)
    for _ in range(80):
        shape = random_shape(random)
        (a, x), (b, y) = (random_view(random, shape, dtype, n > 0) for n in range(2))
        axes = tuple(int(axis) for axis in random.permutation(len(shape))[: random.integers(1, len(shape))])
        assert_same(px.sum(a * b, axis=axes), np.sum(x * y, axis=axes))
        assert_same(px.sum(px.broadcast_to(b, shape), axis=axes), np.broadcast_to(y, shape).sum(axis=axes))
        assert_same(px.argmin(a + b, axis=axes[0]), np.argmin(x + y, axis=axes[0]))
        below, expected = (
            a - px.max(a + b, axis=axes, keepdims=True),
            x - np.max(x + y, axis=axes, keepdims=True),
        )
        assert_same(
            below + px.sum(below, axis=axes, keepdims=True), expected + expected.sum(axis=axes, keepdims=True)
        )


def test_nothing_is_read_past_the_end_of_an_array(run_python):
    source = """
        import ctypes, mmap
        room = mmap.mmap(-1, 64 * mmap.PAGESIZE)
        floats = np.frombuffer(room, np.float32)[: 63 * mmap.PAGESIZE // 4]
        floats[:] = np.arange(floats.size) % 5
        end = ctypes.c_void_p(floats.ctypes.data + floats.nbytes)
        assert ctypes.CDLL(None).mprotect(end, mmap.PAGESIZE, 0) == 0
        for rows, width in [(256, 8), (64, 24), (1001, 3), (96, 33), (37, 515), (1, 5)]:
            x = floats[-rows * width :].reshape(rows, width)
            a = px.from_dlpack(x)
            assert np.array_equal(px.sum(a, axis=1), x.sum(axis=1))
            assert np.array_equal(px.max(a, axis=0), x.max(axis=0))
            assert np.array_equal(a.T + a[-1][:, None], x.T + x[-1][:, None])
            assert np.array_equal(a[:, 2::3] * 2, x[:, 2::3] * 2)
            assert np.array_equal(a[:, -1] @ a @ a.T, x[:, -1] @ x @ x.T)
        print("done")
    """
    assert run_python(source) == "done"


def test_results_too_large_for_the_caches():
    host = whole_numbers((2903, 2903), "int8")
    a, x = px.asarray(host), host.astype(np.float32)
    inner, turned = px.astype(a[1:, 2:], px.float32) * 2, px.astype(a, px.float32) + a.T
    assert_same(inner, x[1:, 2:] * 2)
    assert_same(turned, x + x.T)
    assert_same(
        turned - px.max(turned, axis=1, keepdims=True), x + x.T - (x + x.T).max(axis=1, keepdims=True)
    )


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
@pytest.mark.parametrize(
    ("batch", "few", "inner", "many"),
    [
        (1, 1, 771, 300),
        (1, 3, 70, 4101),
        (1, 2, 9001, 37),
        (5, 1, 64, 19),
        (700, 3, 3, 3),
        (1, 1, 70_001, 1),
        (2, 7, 50, 8),
    ],
)
def test_thin_products_in_both_orientations(dtype, batch, few, inner, many):
    vectors, matrix = whole_numbers((batch, few, inner), seed=1), whole_numbers((batch, inner, many), seed=2)
    expected = cast(vectors.astype(np.float64) @ matrix, dtype)

    def forms(x):
        return to_px(x, dtype), to_px(np.ascontiguousarray(x.swapaxes(1, 2)), dtype).mT

    for a in forms(vectors):
        for b in forms(matrix):
            assert_same(a @ b, expected, dtype)
            assert_same(b.mT @ a.mT, expected.swapaxes(1, 2), dtype)


def test_a_thin_product_of_halves_makes_no_wide_copy(memory):
    matrix, vector = px.ones((1024, 4096), dtype=px.bfloat16), px.ones(1024, dtype=px.bfloat16)
    px.eval(matrix, vector)
    memory.empty_cache()
    memory.reset_peak()
    before = memory.stats().reserved_bytes
    assert_same(vector @ matrix, np.full(4096, 1024, np.float32), "bfloat16")
    assert memory.stats().peak_bytes - before < matrix.nbytes


def test_the_bits_of_sums_do_not_depend_on_the_number_of_threads(run_python):
    source = """
        import hashlib
        x = px.random.Generator(0, device="cpu").normal((1200, 1001))
        table = px.reshape(x, (-1, 3))
        results = [px.sum(x), px.sum(x, axis=0), px.var(table, axis=0)]
        results += [x[0] @ x[:1001], x @ x[0], table[:, 0] @ table]
        print(hashlib.sha256(b"".join(np.asarray(result).tobytes() for result in results)).hexdigest())
    """
    assert run_python(source, PHALANX_NUM_THREADS="1") == run_python(source, PHALANX_NUM_THREADS="5")
