"""`phalanx.fft` against NumPy in float64."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import phalanx as px
from checks import MIB, assert_same, normal, to_px

ALONG_AN_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
OVER_AXES = ["fftn", "ifftn", "rfftn", "irfftn"]
FROM_REAL = ["rfft", "ihfft", "rfftn"]
TO_REAL = ["irfft", "hfft", "irfftn"]
NORMS = ["backward", "ortho", "forward"]
PRECISIONS = ["float32", "float64"]


def signal(name, shape, real="float32", seed=0):
    x = normal(shape, real, seed)
    return x if name in FROM_REAL else x + 1j * normal(shape, real, seed + 1)


def assert_transform(name, x, view=lambda x: x, **options):
    """The error, as a root mean square, is a few units in the last place. No single value is far off."""
    given = px.asarray(x)
    result = np.asarray(getattr(px.fft, name)(view(given), **options))
    expected = getattr(np.fft, name)(view(x).astype(np.result_type(x, np.float64)), **options)
    real = np.finfo(x.dtype)
    assert result.dtype == (real.dtype if name in TO_REAL else np.result_type(real.dtype, np.complex64))
    assert result.shape == expected.shape, (name, x.shape, options)
    error, size = np.abs(result - expected), np.sqrt(np.mean(np.abs(expected) ** 2))
    assert np.sqrt(np.mean(error**2)) <= 6 * real.eps * size, (name, x.shape, options)
    assert error.max() <= 40 * real.eps * size, (name, x.shape, options)
    assert_same(given, x)


@pytest.mark.parametrize("real", PRECISIONS)
def test_every_short_length(device, real):
    for n in [*range(1, 40), 49, 121, 127, 131, 254, 257]:
        for name in ["fft", "ifft", "rfft"]:
            assert_transform(name, signal(name, (9, n), real))
        assert_transform("irfft", signal("irfft", (9, n // 2 + 1), real), n=n)


@pytest.mark.parametrize("real", PRECISIONS)
@pytest.mark.parametrize("n", [4096, 8192, 3**9, 30030, 127**2, 10007, 65537])
def test_long_lengths(device, n, real):
    assert_transform("fft", signal("fft", n, real))
    assert_transform("ihfft", signal("ihfft", n, real))
    assert_transform("irfft", signal("irfft", n // 2 + 1, real), n=n)


def test_a_length_of_three_passes_on_the_cpu(device):
    assert_transform("rfft", signal("rfft", 1 << 21))


@pytest.mark.slow
@pytest.mark.parametrize("real", PRECISIONS)
@pytest.mark.parametrize(
    "shape", [(1 << 24,), (5**9,), (1_000_003,), (2 * 1_000_003,), (1000, 1009), (101, 128, 99)]
)
def test_large_arrays(device, shape, real):
    for name in ["fftn", "rfftn"]:
        assert_transform(name, signal(name, shape, real))
    terms = (*shape[:-1], shape[-1] // 2 + 1)
    assert_transform("irfftn", signal("irfftn", terms, real), s=shape, axes=range(len(shape)))


@pytest.mark.parametrize("shape", [(3, 4100, 5), (1, 131, 7), (2, 1024, 1), (70001, 2, 1), (1, 3, 70001)])
def test_a_middle_axis(device, shape):
    for name in ["ifft", "rfft", "hfft"]:
        assert_transform(name, signal(name, shape), axis=1)


@pytest.mark.parametrize("name", ALONG_AN_AXIS)
def test_random_calls_along_an_axis(device, name):
    rng = np.random.default_rng(ALONG_AN_AXIS.index(name))
    for seed in range(12):
        shape = rng.integers(2, 20, rng.integers(1, 4)).tolist()
        options = {"axis": int(rng.integers(-len(shape), len(shape))), "norm": NORMS[seed % 3]}
        assert_transform(
            name, signal(name, shape, seed=seed), n=int(rng.integers(1, 30)) if seed % 4 else None, **options
        )


@pytest.mark.parametrize("name", OVER_AXES)
def test_random_calls_over_axes(device, name):
    rng = np.random.default_rng(OVER_AXES.index(name))
    for seed in range(10):
        shape = rng.integers(2, 7, 1 + seed % 5).tolist()
        axes = rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)].tolist()
        s = rng.integers(1, 9, len(axes)).tolist() if seed % 2 else None
        assert_transform(name, signal(name, shape, seed=seed), s=s, axes=axes, norm=NORMS[seed % 3])
    assert_transform(name, signal(name, (4, 3, 5, 6)))


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_views(device, name):
    x = signal(name, (6, 15))
    for view in [lambda x: x[1], lambda x: x[3:], lambda x: x.T, lambda x: x[::-2, 2:]]:
        assert_transform(name, x, view)
    repeated = getattr(px.fft, name)(px.broadcast_to(px.asarray(x[0]), (3, 15)))
    np.testing.assert_allclose(np.asarray(repeated), [getattr(np.fft, name)(x[0])] * 3, atol=1e-5)


def test_defaults_of_s_and_axes(device):
    x = px.asarray(signal("fftn", (3, 4, 5)))
    assert px.fft.fftn(x, s=(2, 6)).shape == (3, 2, 6)
    assert px.fft.fftn(x, s=(-1, 6), axes=(0, -2)).shape == (3, 6, 5)
    assert px.fft.irfftn(x, s=(-1, -1), axes=(2, 1)).shape == (3, 6, 5)
    assert_same(px.fft.ifft(x, norm=None), np.asarray(px.fft.ifft(x)))


def test_a_transform_that_does_nothing_still_copies(device):
    x = px.ones((3, 1), dtype=px.complex64)
    for result in [px.fft.fft(x), px.fft.fftn(x, axes=()), px.fft.fftshift(x, axes=()), px.fft.fftn(x[0, 0])]:
        result[...] = 5
    assert_same(x, np.ones((3, 1), np.complex64))


def test_arrays_without_elements(device):
    assert_same(px.fft.rfft(px.ones((0, 6))), np.zeros((0, 4), np.complex64))
    assert_same(px.fft.irfft(px.ones((0, 4), dtype=px.complex64)), np.zeros((0, 6), np.float32))
    assert_same(px.fft.fft(px.ones((2, 0)), n=3), np.zeros((2, 3), np.complex64))


@pytest.mark.parametrize("dtype", ["bool", "int64", "bfloat16", "float32"])
def test_other_dtypes_are_transformed_in_single_precision(device, dtype):
    x = to_px(np.array([1, 0, 1, 1]), dtype)
    assert_same(px.fft.fft(x), np.array([3, 1j, 1, -1j], np.complex64))
    assert_same(px.fft.rfft(x), np.array([3, 1j, 1], np.complex64))


@pytest.mark.parametrize("n", [8, 131])
def test_nan_stays_in_its_line(device, n):
    x = signal("fft", (5, n))
    x[2, 3] = np.nan
    assert_same(px.any(px.isnan(px.fft.fft(px.asarray(x))), axis=1), np.arange(5) == 2)


def test_the_bits_repeat_in_any_thread(device):
    x = px.asarray(signal("fft", (20, 5000)))
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda n: np.asarray(px.fft.fft(x, n=n)).tobytes(), [5000, 131] * 3))
    assert results[2:] == results[:-2]


def test_the_bits_do_not_depend_on_the_number_of_threads(run_python):
    source = """
        import hashlib
        x = px.random.Generator(0, device="cpu").normal((3, 50000))
        print(hashlib.sha256(np.asarray(px.fft.rfft(x)).tobytes()).hexdigest())
    """
    assert run_python(source, PHALANX_NUM_THREADS="1") == run_python(source, PHALANX_NUM_THREADS="5")


def test_the_budget_holds_and_nothing_is_kept(device, memory):
    x = signal("fft", 100_003)
    given = px.asarray(x)
    used = memory.stats().used_bytes
    results = []
    for extra in [1, 4, 64]:
        memory.set_budget(memory.stats().reserved_bytes + extra * MIB if extra > 1 else used + 4096)
        with contextlib.suppress(px.BudgetExceeded):
            results.append((extra, np.asarray(px.fft.fft(given))))
        assert memory.stats().used_bytes == used
    assert results[0][0] > 1
    np.testing.assert_allclose(results[-1][1], np.fft.fft(x.astype(complex)), atol=2e-3)
    with pytest.raises(MemoryError):
        px.fft.fft(given, n=2**40)


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(device, name):
    ours, theirs = getattr(px.fft, name), getattr(np.fft, name)
    assert (ours(4).dtype, ours(4, device="cpu").device) == (px.float32, px.Device("cpu"))
    for n, d in [(1, 1.0), (2, 1), (9, 0.1), (1000, -3.0)]:
        np.testing.assert_allclose(np.asarray(ours(n, d=d)), theirs(n, d), rtol=1.2e-7)
    assert_same(ours(8, dtype=px.float16), theirs(8).astype(np.float16))
    assert_same(ours(77, d=0.3, dtype=px.float64), theirs(77, 0.3))


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
def test_shifts(device, name):
    x = signal("fft", (3, 4, 5))
    for axes in [None, 0, (-1, 1)]:
        assert_same(getattr(px.fft, name)(px.asarray(x), axes=axes), getattr(np.fft, name)(x, axes))


REFUSALS = [
    (px.ValueError, "at least 1 point", lambda x: px.fft.fft(x, n=0)),
    (px.ValueError, "at least 1 point", lambda x: px.fft.fft(x, n=-1)),
    (px.ValueError, "at least 1 point", lambda x: px.fft.ifft(x[:, :0])),
    (px.ValueError, "at least 1 point", lambda x: px.fft.irfft(x[:, :1])),
    (px.ValueError, "fftn", lambda x: px.fft.fftn(x, s=(2**40, 2**40), axes=(0, 1))),
    (px.ValueError, "irfft", lambda x: px.fft.irfft(x, n=2**63 - 1)),
    (px.ValueError, "no prime factor", lambda x: px.fft.fftn(px.zeros(2**32 + 1), axes=(0,))),
    (px.ValueError, "norm must be", lambda x: px.fft.fft(x, norm="both")),
    (px.ValueError, "1 lengths, for 2 axes", lambda x: px.fft.fftn(x, s=(2,), axes=(0, 1))),
    (px.ValueError, "fftn", lambda x: px.fft.fftn(x, axes=(0, -2))),
    (px.ValueError, "at least one axis", lambda x: px.fft.irfftn(x, axes=())),
    (px.AxisError, "fft", lambda x: px.fft.fft(x, axis=2)),
    (px.AxisError, "fft", lambda x: px.fft.fft(x[0, 0])),
    (px.AxisError, "fftshift", lambda x: px.fft.fftshift(x, axes=-3)),
    (px.TypeError, "expected real", px.fft.rfft),
    (px.TypeError, "expected real", px.fft.ihfft),
    (px.ValueError, "at least 1", lambda x: px.fft.fftfreq(0)),
    (px.ValueError, "cannot be zero", lambda x: px.fft.rfftfreq(4, d=0)),
    (px.TypeError, "int32", lambda x: px.fft.fftfreq(4, dtype=px.int32)),
]


@pytest.mark.parametrize(("error", "text", "call"), REFUSALS)
def test_refusals(device, error, text, call):
    with pytest.raises(error, match=text):
        call(px.ones((3, 4), dtype=px.complex64))
