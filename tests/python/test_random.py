"""`random.Generator` against a second implementation of docs/random.md, and against its distributions."""

import copy
import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import phalanx as px
from checks import ALL_FLOATS, ALL_INTEGERS, HOST_DTYPES, MIB, assert_all_same, assert_same, launching
from phalanx.random import Generator

MASK = 0xFFFFFFFF
SEED, STREAM = 0x299F31D0A4093822, 0x0370734413198A2E
# A draw from here carries into the counter's second word.
COUNTER = 2**32 - 3
SIGNIFICANT_BITS = {"float16": 11, "bfloat16": 8, "float32": 24, "float64": 53}


def philox(counters, stream, seed):
    """A row of four words for each counter."""
    counters = np.asarray(counters, np.uint64)
    x = [counters & MASK, counters >> 32, *(np.full_like(counters, w) for w in (stream & MASK, stream >> 32))]
    keys = seed & MASK, seed >> 32
    for _ in range(10):
        a, b = x[0] * 0xD2511F53, x[2] * 0xCD9E8D57
        x = [(b >> 32) ^ x[1] ^ keys[0], b & MASK, (a >> 32) ^ x[3] ^ keys[1], a & MASK]
        keys = (keys[0] + 0x9E3779B9) & MASK, (keys[1] + 0xBB67AE85) & MASK
    return np.stack(x, axis=-1).astype(np.uint32)


def next_words(generator, count, dtype=np.uint32):
    """What the generator is about to use, as `count` little-endian integers."""
    state = generator.state
    blocks = np.arange(-(-count * np.dtype(dtype).itemsize // 16), dtype=np.uint64) + state["counter"]
    return philox(blocks, state["stream"], state["seed"]).ravel().view(dtype)[:count]


def expected_uniform(generator, count, dtype):
    width, bits = 64 if dtype == "float64" else 32, SIGNIFICANT_BITS[dtype]
    return ((next_words(generator, count, f"uint{width}") >> (width - bits)) / 2.0**bits).astype(
        HOST_DTYPES[dtype]
    )


def expected_normal(generator, count, dtype):
    width, real = (64, np.float64) if dtype == "float64" else (32, np.float32)
    first, second = next_words(generator, 2 * count, f"uint{width}").reshape(-1, 2).T
    u = (first.astype(real) + real(0.5)).astype(float) / 2.0**width
    return np.sqrt(-2 * np.log(u)) * np.sin(np.pi * second.view(f"int{width}") / 2.0**width)


def expected_integers(generator, low, high, count):
    blocks = next_words(generator, 2 * count, np.uint64).reshape(-1, 2).tolist()
    return [low + ((upper << 64 | lower) * (high - low) >> 128) for lower, upper in blocks]


@pytest.fixture
def generator(device):
    generator = Generator(0)
    generator.state = {"seed": SEED, "stream": STREAM, "counter": COUNTER}
    return generator


def test_the_reference_gives_the_known_answers_of_random123():
    ones = 2**64 - 1
    assert philox([0], 0, 0).tolist() == [[0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]]
    assert philox([ones], ones, ones).tolist() == [[0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]]
    assert philox([0x85A308D3243F6A88], STREAM, SEED).tolist() == [
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]
    ]


def test_the_streams_never_change(device):
    assert [int(u * 2**24) for u in Generator(0).uniform(4).tolist()] == [
        0x6627E8,
        0xE169C5,
        0xBC57AC,
        0x9B00DB,
    ]
    generator = Generator(42, stream=1)
    assert generator.integers(0, 1000, 5).tolist() == [711, 225, 339, 31, 587]
    assert generator.uniform(3).tolist() == [0.30705809593200684, 0.9662065505981445, 0.6488580107688904]
    assert generator.normal(3).tolist() == pytest.approx([1.0285952, -0.1699766, 1.3184841], abs=2e-6)
    assert generator.state == {"seed": 42, "stream": 1, "counter": 8}


@pytest.mark.parametrize("dtype", ALL_FLOATS)
def test_uniform(generator, dtype):
    for shape in [(), 1, (3, 0), 5, (7, 11), 1001]:
        expected = expected_uniform(generator, math.prod(np.atleast_1d(shape)), dtype).reshape(shape)
        assert_same(generator.uniform(shape, dtype=dtype), expected, dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_normal(generator, dtype):
    expected = expected_normal(generator, 1 << 16, dtype)
    values = generator.normal(1 << 16, dtype=dtype)
    assert str(values.dtype) == dtype
    np.testing.assert_allclose(np.asarray(values), expected, rtol=6 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_normal_halves_are_rounded_from_float32(generator, dtype):
    expected = px.astype(copy.copy(generator).normal(999), dtype)
    assert_same(generator.normal(999, dtype=dtype), np.asarray(expected), dtype)


@pytest.mark.parametrize(("dtype", "real"), [("complex64", "float32"), ("complex128", "float64")])
def test_complex_numbers_take_two_values(generator, dtype, real):
    expected = expected_uniform(generator, 30, real).view(dtype).reshape(3, 5)
    assert_same(generator.uniform((3, 5), dtype=dtype), expected)
    expected = expected_normal(generator, 30, real).view(complex) / math.sqrt(2)
    values = generator.normal(15, dtype=dtype)
    assert str(values.dtype) == dtype
    np.testing.assert_allclose(np.asarray(values), expected, rtol=6 * np.finfo(real).eps)


def test_integers_in_any_range(generator):
    rng = np.random.default_rng(0)
    sizes = [1, 2, 3, 2**32 - 1, 2**32, 2**32 + 1, 3 << 62, 2**64 - 1, 2**64]
    for size in sizes + [int(rng.integers(1, 2**bits, dtype=np.uint64)) for bits in range(4, 65, 5)]:
        low = int(rng.integers(0, 2**64 - size, dtype=np.uint64, endpoint=True)) - 2**63
        expected = expected_integers(generator, low, low + size, 200)
        assert_same(generator.integers(low, low + size, 200), np.array(expected, np.int64))


def test_the_lower_half_of_a_block_can_decide_an_integer(generator):
    size = 2**64 - 12345
    coarse = [upper * size >> 64 for upper in next_words(generator, 200, np.uint64)[1::2].tolist()]
    expected = expected_integers(generator, 0, size, 100)
    assert generator.integers(0, size, 100, dtype=px.uint64).tolist() == expected != coarse


def test_integers_of_every_dtype_reach_both_ends(generator):
    for dtype in ["bool", *ALL_INTEGERS]:
        low, last = (0, 1) if dtype == "bool" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
        expected = np.array(expected_integers(generator, low, last + 1, 3000), dtype)
        assert_same(copy.copy(generator).integers(low, last, 3000, dtype, endpoint=True), expected)
        assert_same(generator.integers(low, last + 1, 3000, dtype=dtype), expected)
        assert expected.itemsize > 1 or (expected.min(), expected.max()) == (low, last)


def test_views_and_fused_readers_see_the_same_values(generator):
    expected = expected_uniform(generator, 256 * 260, "float32").reshape(256, 260)
    views = [lambda x: x, lambda x: x.T, lambda x: x[::-1, 1:257], lambda x: x[3, ::-7]]
    assert_all_same(
        (i, view(copy.copy(generator).uniform((256, 260))), view(expected)) for i, view in enumerate(views)
    )
    for axis in (0, 1):
        assert_same(px.max(copy.copy(generator).uniform((256, 260)), axis=axis), expected.max(axis))


def test_distributions(generator):
    count = 1 << 18

    def assert_even(bins, size):
        chi_square = np.sum((np.bincount(bins, minlength=size) - len(bins) / size) ** 2) / (len(bins) / size)
        assert abs(chi_square - (size - 1)) < 4.5 * math.sqrt(2 * size)

    uniform = (np.asarray(generator.uniform(count)) * 32).astype(int)
    assert_even(uniform[::2] * 32 + uniform[1::2], 1024)
    normal = generator.normal(count)
    assert_even(((1 + np.asarray(px.erf(normal / math.sqrt(2)), float)) * 255.9999).astype(int), 512)
    assert 4 < np.abs(np.asarray(normal)).max() < 6
    # A remainder or a scaling of 64 bits would favour a third of this range twofold.
    integers = np.asarray(generator.integers(0, 3 << 62, count, dtype=px.uint64))
    assert_even(((integers >> 62) * 3 + integers % 3).astype(int), 9)


def test_a_draw_is_fused_and_never_stored(generator, device, memory):
    count = 1 << 21
    x, y = generator.uniform(count), generator.uniform(count)
    assert float(px.mean(x * x + y * y < 1)) * 4 == pytest.approx(math.pi, abs=0.005)
    assert memory.stats().peak_bytes - memory.stats().used_bytes < 4 * MIB
    with launching(device, 1):
        px.eval(generator.normal((64, 64)) * 2 + generator.integers(0, 3, (64, 64)))
    far = generator.state["counter"] + 2**48
    assert generator.uniform(2**50 + 4)[-1].item() == (philox([far], STREAM, SEED)[0, 3] >> 8) / 2**24


def test_seeds_bounds_and_calls_compile_nothing(device):
    def draw(seed):
        generator = Generator(seed, stream=seed * 7)
        for _ in range(2):
            for x in (
                generator.uniform(100 + seed),
                generator.normal(99),
                generator.integers(-seed, 5 + seed, 9),
            ):
                px.eval(x)

    draw(0)
    before = device.counters().kernels_compiled
    for seed in range(1, 6):
        draw(seed)
    assert device.counters().kernels_compiled == before


def test_the_state_is_saved_and_restored(generator, device):
    pending = generator.uniform(5)
    state = json.loads(json.dumps(generator.state))
    assert state == {"seed": SEED, "stream": STREAM, "counter": COUNTER + 2}
    others = [copy.copy(generator), copy.deepcopy(generator), pickle.loads(pickle.dumps(generator))]
    assert [other.device for other in others] == [device] * 3
    expected = generator.uniform(9).tolist()
    others += [generator, Generator(1, device="cpu")]
    others[-1].state = generator.state = state
    assert [other.uniform(9).tolist() for other in others] == [expected] * 5
    generator.state = {**state, "counter": COUNTER}
    assert pending.tolist() == expected_uniform(generator, 5, "float32").tolist()
    assert repr(Generator(1, 2)) == f"Generator(seed=1, stream=2, device='{device}') at counter 0"


def test_threads_share_out_the_stream(generator):
    expected = expected_integers(generator, 0, 2**62, 200)
    with ThreadPoolExecutor(4) as pool:
        draws = list(pool.map(lambda _: generator.integers(0, 2**62, 5).tolist(), range(40)))
    assert sorted(value for draw in draws for value in draw) == sorted(expected)


def test_the_end_of_a_stream_is_refused(generator):
    generator.state = {"seed": 2**64 - 1, "stream": 2**64 - 1, "counter": 2**62 - 1}
    with pytest.raises(px.InvalidState, match="1 blocks left"):
        generator.uniform(5)
    expected = expected_uniform(generator, 4, "float32")
    assert_same(generator.uniform(4), expected)


REFUSALS = [
    (px.ValueError, lambda g: Generator(-1)),
    (px.ValueError, lambda g: Generator(0, stream=2**64)),
    (px.TypeError, lambda g: Generator(1.0)),
    (px.TypeError, lambda g: Generator(None)),
    (px.ValueError, lambda g: g.uniform((2, -1))),
    (px.ValueError, lambda g: g.normal((2**40, 2**40))),
    (px.ValueError, lambda g: g.normal(2**59, dtype=px.complex64)),
    (px.TypeError, lambda g: g.uniform(2.0)),
    (px.TypeError, lambda g: g.uniform(2, dtype=px.int32)),
    (px.TypeError, lambda g: g.normal(2, dtype=px.bool)),
    (px.TypeError, lambda g: g.integers(0, 2, 3, dtype=px.float32)),
    (px.TypeError, lambda g: g.integers(0, 2.0, 3)),
    (px.ValueError, lambda g: g.integers(2, 2, 3)),
    (px.ValueError, lambda g: g.integers(0, -1, 3, endpoint=True)),
    (px.ValueError, lambda g: g.integers(-1, 2, 3, dtype=px.uint8)),
    (px.ValueError, lambda g: g.integers(0, 129, 3, dtype=px.int8)),
    (px.ValueError, lambda g: g.integers(0, 3, 3, dtype=px.bool)),
    (px.ValueError, lambda g: g.integers(0, 2**64, 3)),
    (px.OverflowError, lambda g: g.integers(0, 2**64 + 1, 3, dtype=px.uint64)),
    (px.TypeError, lambda g: setattr(g, "state", None)),
    (px.ValueError, lambda g: setattr(g, "state", {"seed": 1})),
    (px.ValueError, lambda g: setattr(g, "state", {"seed": 1, "stream": 0, "counter": 2**62 + 1})),
]


@pytest.mark.parametrize(("error", "call"), REFUSALS)
def test_a_refused_call_changes_nothing(generator, error, call):
    state = generator.state
    with pytest.raises(error):
        call(generator)
    assert generator.state == state
