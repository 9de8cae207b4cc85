"""The modes of matmul. Tests of split products are skipped on a device that has none."""

import contextlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import phalanx as px
from checks import MIB, allow, assert_same, leaking_nothing, normal, whole_numbers
from test_gpu_errors import CUDA, fake, run, vendor  # noqa: F401 (fixtures)

# ruff: noqa: F811

LARGEST = np.finfo(np.float32).max


@contextlib.contextmanager
def mode(name):
    before = px.matmul_mode()
    px.set_matmul_mode(name)
    try:
        yield
    finally:
        px.set_matmul_mode(before)


def product(name, a, b):
    with mode(name):
        return px.asarray(a) @ px.asarray(b)


def is_split(x):
    return "bfloat16 parts" in px.explain(x)


def split(a, b):
    result = product("split", a, b)
    assert is_split(result)
    return np.asarray(result)


@pytest.fixture
def sizes(device):
    """Odd m, k and n, about the least at which this device splits."""
    for side in (512, 1024, 2048):
        if is_split(product("split", px.ones((side - 3, side + 69)), px.ones((side + 69, side - 5)))):
            return side - 3, side + 69, side - 5
    return pytest.skip(f"{device} does not split products")


@pytest.fixture
def operands(sizes):
    m, k, n = sizes
    return normal((m, k), seed=1), normal((k, n), seed=2)


def errors(result, a, b):
    """The root mean square and the largest, each relative to the sum of its products' magnitudes."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    relative = np.abs(result - a @ b) / (np.abs(a) @ np.abs(b))
    return np.array([np.sqrt(np.mean(relative**2)), relative.max()])


def scaled(x, shape, low, high, seed):
    return np.ldexp(x, np.random.default_rng(seed).integers(low, high + 1, shape, dtype=np.int32))


def test_the_mode_is_plain_at_first_and_is_set_for_all_threads():
    assert px.matmul_mode() == "plain"
    with mode(" TF32\n"), ThreadPoolExecutor(1) as pool:
        assert pool.submit(px.matmul_mode).result() == "tf32"


def test_an_unknown_mode_changes_nothing():
    with mode("split"):
        for name in ("fast", ""):
            with pytest.raises(px.ValueError, match=f"'{name}'.*plain, split, tf32"):
                px.set_matmul_mode(name)
        with pytest.raises(TypeError):
            px.set_matmul_mode(None)
        assert px.matmul_mode() == "split"


@pytest.mark.parametrize("shapes", [((33, 65), (65, 17)), ((300, 70), (70,)), ((2, 0), (0, 3))], ids=str)
def test_small_and_thin_products_are_not_split(device, shapes):
    a, b = normal(shapes[0]), normal(shapes[1])
    assert not is_split(product("split", a, b))
    assert_same(product("split", a, b), np.asarray(product("plain", a, b)))


def test_tf32_keeps_11_bits_where_explain_says_so_and_is_plain_elsewhere(device):
    a, b = normal((128, 256), seed=1), normal((256, 128), seed=2)
    result = product("tf32", a, b)
    if "with tf32" in px.explain(result):
        assert errors(np.asarray(result), a, b)[1] < 2**-10
    else:
        assert_same(result, np.asarray(product("plain", a, b)))


@pytest.mark.parametrize("name", ["split", "tf32"])
def test_other_dtypes_and_factorizations_ignore_the_mode(sizes, operands, name):
    m, k, n = sizes
    for dtype in (px.complex64, px.float16, px.int32):
        a, b = px.ones((m, k), dtype=dtype), px.ones((k, n), dtype=dtype)
        assert px.explain(product(name, a, b)) == px.explain(product("plain", a, b))
    tall = px.asarray(operands[0][:128, :64])
    expected = np.asarray(px.linalg.pinv(tall))
    with mode(name):
        assert_same(px.linalg.pinv(tall), expected)


def test_the_mode_is_taken_at_the_call(operands):
    a, b = map(px.asarray, operands)
    plain = a @ b
    with mode("split"):
        assert not is_split(plain)
        products = [a @ b, px.tensordot(a, b, axes=1)]
    assert all(map(is_split, products))
    assert_same(products[0], split(a, b))


DATA = {
    "normal": lambda a, b: (a, b),
    "positive": lambda a, b: (np.abs(a), np.abs(b)),
    "scaled_elements": lambda a, b: (scaled(a, a.shape, -30, 30, 1), scaled(b, b.shape, -30, 30, 2)),
    "scaled_positive": lambda a, b: (scaled(abs(a), a.shape, -4, 4, 1), scaled(abs(b), b.shape, -4, 4, 2)),
    "scaled_lines": lambda a, b: (scaled(a, (len(a), 1), -40, 40, 1), scaled(b, b.shape[1], -40, 40, 2)),
    "a_few_tiny": lambda a, b: (np.where(a > 2, a * np.float32(2**-135), a), b),
}


@pytest.mark.parametrize("data", DATA)
def test_split_is_more_accurate_than_plain(operands, data):
    a, b = DATA[data](*operands)
    assert (errors(split(a, b), a, b) < errors(np.asarray(product("plain", a, b)), a, b)).all()


def test_long_sums_do_not_drift(sizes):
    m, k, n = sizes
    a, b = np.abs(normal((m, 8 * k), seed=1)), np.abs(normal((8 * k, n), seed=2))
    ours, plain = split(a, b)[:64], np.asarray(product("plain", a, b))[:64]
    assert (errors(ours, a[:64], b) < errors(plain, a[:64], b)).all()


def test_the_parts_hold_every_bit(sizes, operands):
    _, k, n = sizes
    a = scaled(operands[0], operands[0].shape, -149, 60, 1)
    assert np.array_equal(split(a, np.eye(k, n, dtype=np.float32)), a[:, :n])
    assert np.array_equal(split(operands[0], np.eye(k, n, dtype=np.float32)), operands[0][:, :n])


@pytest.mark.parametrize("exponents", [(-128, 90), (90, -128), (-66, -66), (120, -120)], ids=str)
def test_the_ends_of_the_range_are_as_accurate_as_plain(operands, exponents):
    a, b = (np.ldexp(x, exponent) for x, exponent in zip(operands, exponents, strict=True))
    # Two float32 products that add in different orders differ a little in their errors.
    assert errors(split(a, b), a, b)[0] <= 1.05 * errors(np.asarray(product("plain", a, b)), a, b)[0]


def test_infinities_and_nan_come_out_as_in_a_plain_product(operands):
    a, b = operands
    b[0, :2], b[9] = (0, 1), np.clip(b[9], -1, 1)
    clean = split(a, b)
    a[0, 0], a[1, 5], a[2, -1], a[3, 1:3] = np.inf, np.nan, -np.inf, np.inf
    a[4], a[4, 9], b[7, -1] = 0, LARGEST, np.inf
    a[5, 10], b[10, -2] = 1e30, 1e30
    ours, plain = split(a, b), np.asarray(product("plain", a, b))
    assert np.isnan(ours[0, 0])
    assert ours[0, 1] == ours[5, -2] == np.inf
    assert np.array_equal(ours[4, :-1], LARGEST * b[9, :-1])
    for kind in (np.isnan, np.isposinf, np.isneginf):
        assert np.array_equal(kind(ours), kind(plain))
    np.testing.assert_allclose(ours, plain, rtol=1e-4, atol=2e-3)
    assert np.array_equal(ours[128:, :128], clean[128:, :128]), "the other tiles are still split"


LAYOUTS = {
    "transposed": lambda x, rows, columns: x[:columns, :rows].T,
    "offset": lambda x, rows, columns: x[3 : rows + 3, 1 : columns + 1],
    "aligned": lambda x, rows, columns: x[4 : rows + 4, 4 : columns + 4],
}


@pytest.mark.parametrize(("left", "right"), [("transposed", "offset"), ("aligned", "transposed")])
def test_split_takes_views_of_one_array(sizes, left, right):
    m, k, n = sizes
    host = whole_numbers((k + 7, k + 7))
    host[-1], host[:, -1] = np.nan, np.nan
    views = [(LAYOUTS[left](x, m, k), LAYOUTS[right](x, k, n + 1)) for x in (host, px.asarray(host))]
    assert np.array_equal(split(*views[1]), views[0][0] @ views[0][1])


@pytest.mark.parametrize("batches", [(2, 2), (1, 2), (2, 1)], ids=str)
def test_split_takes_stacks(sizes, batches):
    m, k, n = sizes
    a, b = whole_numbers((batches[0], m + 1, k), seed=1), whole_numbers((batches[1], k, n), seed=2)
    a[-1, 200, 3] = np.nan
    assert np.array_equal(split(px.asarray(a)[:, 1:], b), a[:, 1:] @ b, equal_nan=True)


def test_without_room_for_the_parts_the_product_is_plain(operands, memory):
    a, b = map(px.asarray, operands)
    expected = np.asarray(a @ b)
    with leaking_nothing(memory):
        budget = allow(memory, expected.nbytes + max(operands[0].nbytes, 2 * MIB))
        assert_same(product("split", a, b), expected)
        assert memory.stats().peak_bytes <= budget


def test_spilling_makes_room_for_the_parts(operands, spilling):
    expected = split(*operands)
    budget = allow(spilling, 8 * expected.nbytes + 8 * MIB)
    a, b = map(px.asarray, operands)
    others = [px.asarray(operands[0]) for _ in range(16)]
    assert spilling.stats().spilled_bytes > 0
    assert np.array_equal(split(a, b), expected)
    assert spilling.stats().peak_bytes <= budget
    assert_same(others[0], operands[0])


def test_a_graph_keeps_its_mode_and_meets_new_values(operands):
    a, b = operands
    right = px.asarray(b)
    with mode("split"):
        graph = px.capture(lambda x: x @ right, px.asarray(a))
    spoilt = a.copy()
    spoilt[0, 0] = np.inf
    for x in (spoilt, a):
        assert np.array_equal(graph(px.asarray(x)), split(x, b))


@pytest.mark.parametrize("vendor", [CUDA], ids=["cuda"], indirect=True)
@pytest.mark.parametrize(("architecture", "expected"), [("90", "True True"), ("75", "False False")])
def test_the_methods_depend_on_the_architecture_of_the_fake_driver(run, architecture, expected):
    source = """
        a = px.ones((1024, 1024))
        for name, words in (("split", "bfloat16 parts"), ("tf32", "with tf32")):
            px.set_matmul_mode(name)
            print(words in px.explain(a @ a), end=" ")
    """
    assert run(source, FAKE_GPU_ARCHITECTURE=architecture) == expected


@pytest.mark.parametrize("vendor", [CUDA], ids=["cuda"], indirect=True)
@pytest.mark.parametrize("chosen", ["infinities", pytest.param("not infinities", marks=pytest.mark.slow)])
def test_through_the_fake_driver(vendor, fake, chosen):
    # Its cuBLASLt adds in float64. Without that, a plain product is the portable kernel's, in float32.
    absent = dict.fromkeys(["PHALANX_CUBLASLT_LIBRARY", "PHALANX_CUSOLVER_LIBRARY"], "absent")
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", __file__, "-k", f"{chosen} and not fake_driver"],
        env={**os.environ, **fake, **absent, "PHALANX_TEST_DEVICES": vendor.name},
        capture_output=True,
        text=True,
        timeout=280,
        check=False,
    )
    assert result.returncode == 0, result.stdout
    assert "skipped" not in result.stdout
