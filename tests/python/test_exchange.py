"""Memory that is shared through DLPack and the buffer protocol."""

import array
import ctypes
import mmap
import threading
import weakref

import ml_dtypes
import numpy as np
import pytest

import phalanx as px
from checks import assert_close, assert_same, launching, whole_numbers

DTYPES = [
    "bool",
    "int8",
    "uint16",
    "int64",
    "uint64",
    "float16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]
VIEWS = {
    "whole": lambda x: x,
    "scalar": lambda x: x[1, 2, ...],
    "empty": lambda x: x[:0],
    "transposed": lambda x: x.T,
    "strided": lambda x: x[1::2, 1:5],
    "reversed": lambda x: x[::-1, ::-2],
}


class Foreign:
    """Hides whose array this is, so that it goes through a capsule."""

    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


class Legacy(Foreign):
    """A producer from before DLPack 1.0."""

    def __init__(self, x):
        super().__init__(x)
        self.__dlpack__ = lambda stream=None: x.__dlpack__(stream=stream)


def alias(x):
    """An array in the memory of `x`, whose writes `x` knows nothing of."""
    return px.from_dlpack(Foreign(x), copy=False)


def numbers(dtype):
    host = whole_numbers((4, 6), "float32")
    return (host + 2j * host[::-1] if "complex" in dtype else np.abs(host)).astype(dtype)


@pytest.fixture
def cpu():
    with px.Device("cpu") as device:
        yield device


@pytest.fixture
def sharing(device):
    if str(device.accelerator) in ("vulkan", "metal"):
        pytest.skip(f"{device} shares no memory")
    return device


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "share",
    [px.from_dlpack, lambda a: px.from_dlpack(Legacy(a)), lambda a: px.asarray(a, copy=False)],
    ids=["versioned", "legacy", "buffer"],
)
def test_numpy_memory_is_shared_both_ways(cpu, share, dtype):
    for view in VIEWS.values():
        host, expected = numbers(dtype), numbers(dtype)
        x = share(view(host))
        assert_same(x, view(expected))
        x[...] = True
        view(expected)[...] = 1
        np.testing.assert_array_equal(host, expected)
        host[...] = 0
        assert_same(x, view(host))


@pytest.mark.parametrize("dtype", DTYPES)
def test_numpy_shares_our_memory(cpu, dtype):
    for view in VIEWS.values():
        x, expected = px.asarray(numbers(dtype)), numbers(dtype)
        host = np.from_dlpack(view(x))
        np.testing.assert_array_equal(host, view(expected), strict=True)
        host[...] = view(expected)[...] = 1
        assert_same(x, expected)
        x[...] = False
        assert not host.any()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "complex64"])
@pytest.mark.parametrize("producer", [Foreign, Legacy])
def test_every_device_exports_views_of_pending_arrays(device, producer, dtype):
    x = px.astype(px.asarray(numbers("float32")), getattr(px, dtype))
    for view in VIEWS.values():
        y = px.from_dlpack(producer(view(x)), device=device)
        assert (y.dtype, y.device) == (x.dtype, device)
        np.testing.assert_array_equal(np.asarray(y), view(numbers("float32")))


def test_every_device_gives_a_copy_on_the_host(device):
    x = px.arange(5) * 2
    host = np.from_dlpack(x, device="cpu", copy=True)
    host[0] = 7
    assert (host.tolist(), x.tolist()) == ([7, 2, 4, 6, 8], [0, 2, 4, 6, 8])
    types = {"cpu": 1, "cuda": 2, "vulkan": 7, "metal": 8, "rocm": 10}
    assert x.__dlpack_device__() == (types[str(device.accelerator)], device.ordinal)
    if device != px.Device("cpu"):
        with pytest.raises(BufferError, match="copy"):
            np.from_dlpack(x, device="cpu", copy=False)
        with pytest.raises(px.BufferError, match="copy=False"):
            px.from_dlpack(host, device=device, copy=False)
        with pytest.raises(ValueError, match="copy=False"):
            px.asarray(host, device=device, copy=False)
    assert px.from_dlpack(host).device == px.asarray(host, copy=False).device == px.Device("cpu")
    assert_same(px.from_dlpack(host, device=device) + x, host + np.arange(5) * 2)


def test_our_own_array_is_shared_on_every_device_and_stays_pending(device):
    x = px.zeros(3)
    with launching(device, 0):
        same, other = px.from_dlpack(x, copy=False), px.from_dlpack(x, copy=True)
    x[0] = 1
    assert (same.tolist(), other.tolist()) == ([1, 0, 0], [0, 0, 0])


def test_a_copy_that_is_asked_for_is_not_shared(sharing):
    x = px.arange(3)
    copies = [px.from_dlpack(Foreign(x), copy=True), px.from_dlpack(x.__dlpack__(copy=True))]
    alias(x)[...] = 9
    assert [each.tolist() for each in copies] == [[0, 1, 2]] * 2


READS = {
    "elementwise": lambda xp, x: x * 2,
    "reduction": lambda xp, x: xp.sum(x, axis=0),
    "broadcast": lambda xp, x: x[:, None] - x,
    "wider": lambda xp, x: xp.astype(x, xp.int64),
    "take": lambda xp, x: xp.take(x, xp.asarray([3, 0] * 5), axis=0),
    "matmul": lambda xp, x: x[:, ::2] @ x[:3],
    "concat": lambda xp, x: xp.concat([x, x]),
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_a_read_sees_the_values_of_its_own_line(sharing, read):
    host = numbers("float32")
    x = px.asarray(host)
    before = read(px, x)
    other = alias(x)
    results = [before, read(px, x), read(px, other)]
    other[...] = 0
    x[...] = 1
    for result in results:
        assert_same(result, read(np, host))


FAMILIES = {
    "tanh": px.tanh,
    "sum": lambda x: px.sum(x, axis=0),
    "sort": px.sort,
    "cumulative_sum": lambda x: px.cumulative_sum(x, axis=1),
    "mask": lambda x: x[x > 0],
    "irfft": lambda x: px.fft.irfft(px.fft.rfft(x)),
    "solve": lambda x: px.linalg.solve(x, x.T),
}


@pytest.mark.parametrize("function", FAMILIES.values(), ids=FAMILIES)
def test_each_family_of_functions_reads_shared_memory_at_once(sharing, function):
    host = whole_numbers((19, 19)) + 100 * np.eye(19, dtype="float32")
    whole = px.asarray(np.append(np.float32(0), host))
    result = function(px.reshape(alias(whole[1:]), host.shape))
    whole[...] = 0
    assert_close(result, np.asarray(function(px.asarray(host))))


def test_no_function_writes_to_its_operand_or_reads_past_its_end(cpu):
    host = whole_numbers((19, 19)) + 100 * np.eye(19, dtype="float32")
    pages = np.frombuffer(mmap.mmap(-1, 2 * mmap.PAGESIZE), "uint8")
    guarded = pages[mmap.PAGESIZE - host.nbytes : mmap.PAGESIZE].view("float32").reshape(host.shape)
    guarded[...] = host
    for page, protection in enumerate([mmap.PROT_READ, 0]):
        address = ctypes.c_void_p(pages.ctypes.data + page * mmap.PAGESIZE)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(mmap.PAGESIZE), protection) == 0
    for function in FAMILIES.values():
        assert_same(function(px.from_dlpack(guarded)), np.asarray(function(px.asarray(host))))


def test_a_value_that_was_written_to_shared_memory_does_not_follow_it(sharing):
    x = px.zeros(8)
    other = alias(x)
    value = px.arange(8.0) + 1
    x[...] = value
    other[...] = 0
    assert value.tolist() == list(range(1, 9))


def test_a_large_broadcast_takes_a_snapshot_and_is_still_fused(sharing, memory):
    points = alias(px.arange(4096.0))
    memory.set_budget(memory.stats().reserved_bytes + (8 << 20))
    assert px.max(px.abs(points[:, None] - points)).item() == 4095


def test_sharing_ends_with_the_last_export(sharing):
    x = px.arange(8.0)
    capsule, other = x.__dlpack__(), alias(x)
    del other
    with launching(sharing, 1):
        x + 1
    del capsule
    with launching(sharing, 0):
        x + 1


def test_an_export_keeps_the_memory_until_it_dies(sharing, memory):
    used = memory.stats().used_bytes
    other = alias(px.full(1000, 3.0))
    px.eval(px.zeros(1000))
    assert memory.stats().used_bytes > used
    assert other.tolist() == [3] * 1000
    del other
    assert memory.stats().used_bytes == used


@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize("start", [1, 6])
def test_an_address_that_is_not_a_multiple_of_16(sharing, start, dtype):
    host = whole_numbers(start + 512 * 512, dtype)
    x = px.asarray(host)
    part, expected = px.reshape(alias(x[start:]), (512, 512)), host[start:].reshape(512, 512)
    assert_same(part @ px.astype(part, px.float32), expected @ expected.astype("float32"))
    assert_same(px.max(part, axis=1), expected.max(1))
    part += part
    expected += expected
    assert_same(x, host)


@pytest.mark.parametrize("shift", [1, -1, 4096])
def test_two_imports_of_one_memory_overlap_safely(sharing, shift):
    host = np.arange(100_000, dtype="int32")
    to, source = (np.s_[shift:], np.s_[:-shift]) if shift > 0 else (np.s_[:shift], np.s_[-shift:])
    x = px.asarray(host)
    alias(x[to])[...] = alias(x[source])
    x[to] = alias(x)[source]
    for _ in range(2):
        host[to] = host[source].copy()
    assert_same(x, host)


def test_imports_of_one_memory_as_two_dtypes(cpu):
    host = np.arange(10_000, dtype="int32")
    expected = host.view("int16")[:10_000].astype("int32")
    px.from_dlpack(host)[...] = px.from_dlpack(host.view("int16")[:10_000])
    np.testing.assert_array_equal(host, expected)


def test_elements_that_are_not_aligned_are_copied(cpu):
    host = np.frombuffer(bytearray(49), "float64", offset=1).reshape(2, 3)
    host[...] = numbers("float64")[:2, :3]
    assert_same(px.from_dlpack(host.T), host.T)
    for share in px.from_dlpack, px.asarray:
        with pytest.raises(px.BufferError, match="aligned"):
            share(host, copy=False)


@pytest.mark.parametrize("share", [px.from_dlpack, px.asarray])
def test_read_only_memory_stays_so(cpu, share):
    host = np.frombuffer(bytes(range(4)), "uint8")
    x = share(host, copy=False)
    with pytest.raises(px.ValueError, match="read-only"):
        x[1:] += 1
    assert not np.from_dlpack(x).flags.writeable
    with pytest.raises(px.BufferError, match="read-only"):
        x.__dlpack__(copy=False)
    px.from_dlpack(Legacy(x))[...] = 9
    assert x.tolist() == [0, 1, 2, 3]


def test_elements_that_share_memory_cannot_be_written(cpu):
    assert not np.from_dlpack(px.broadcast_to(px.arange(3), (2, 3))).flags.writeable
    windows = np.lib.stride_tricks.sliding_window_view(np.arange(5), 3, writeable=True)
    x = px.from_dlpack(windows)
    assert_same(px.sum(x, axis=1), windows.sum(1))
    with pytest.raises(px.ValueError, match="read-only"):
        x[...] = 0


def test_buffers_are_held_as_long_as_a_view(cpu):
    values = array.array("i", [1, 2, 3])
    view = px.asarray(values, copy=False)[1:]
    view[0] = 7
    with pytest.raises(BufferError):
        values.append(4)
    del view
    values.append(4)
    assert values.tolist() == [1, 7, 3, 4]
    halves = np.ones(2, ml_dtypes.bfloat16)
    px.asarray(halves, copy=False)[1] = 0.5
    assert halves.tolist() == [1, 0.5]


@pytest.mark.parametrize("share", [px.from_dlpack, px.asarray])
def test_the_producer_is_released_outside_the_lock(cpu, share):
    host, seen = np.ones(1000), []
    weakref.finalize(host, lambda: seen.append(px.sum(px.ones(3)).item()))
    table = share(host, copy=False)[:, None] * px.ones(10)
    del host
    assert seen == [3]
    assert px.sum(table).item() == 10_000


def test_threads_that_import_compute_and_release(cpu):
    def work():
        for i in range(200):
            host = np.from_dlpack(px.from_dlpack(np.full(64, i)) + 1)
            totals.append(px.sum(px.asarray(host, copy=False)).item() - 64 * i)

    totals, threads = [], [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == [64] * 800


def test_shared_arrays_may_outlive_the_interpreter(run_python):
    source = """
        kept = [px.from_dlpack(np.ones(3)), px.asarray(bytearray(3), copy=False), px.ones(3).__dlpack__()]
        kept += [np.from_dlpack(kept[0]), kept]
        print(len(kept))
    """
    assert run_python(source, PHALANX_DEVICE="cpu") == "5"


def test_a_bad_index_is_raised_by_the_export(device):
    with pytest.raises(px.IndexError):
        (px.take(px.ones(2), px.asarray([2])) + 1).__dlpack__()


def test_a_loaded_array_is_shared_and_a_slice_reads_only_its_bytes(sharing, memory, tmp_path):
    host = np.arange(1 << 22, dtype="int32").reshape(-1, 1024)
    np.save(tmp_path / "x.npy", host)
    x = px.load(tmp_path / "x.npy")
    memory.set_budget(memory.stats().reserved_bytes + host.nbytes // 4)
    assert_same(px.from_dlpack(Foreign(x[:, :8])), host[:, :8])
    memory.set_budget(0)
    x[0, :2] = -1
    row = alias(x[0])
    row[1] = -2
    x[:2, 2] = -3
    assert x[0, :4].tolist() == row[:4].tolist() == [-1, -2, -3, 3]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"stream": 1}, px.ValueError),
        ({"stream": "default"}, px.TypeError),
        ({"max_version": 1}, px.TypeError),
        ({"dl_device": "cpu"}, px.TypeError),
        ({"dl_device": (4, 0)}, px.BufferError),
    ],
    ids=str,
)
def test_a_bad_request(cpu, options, error):
    with pytest.raises(error, match="__dlpack__"):
        px.ones(2).__dlpack__(**options)


def test_a_capsule_has_the_version_asked_for_and_is_used_once(cpu):
    for version, name in [
        (None, "dltensor"),
        ((0, 8), "dltensor"),
        ((1, 0), "dltensor_versioned"),
        ((9, 0), "dltensor_versioned"),
    ]:
        capsule = px.arange(2).__dlpack__(max_version=version)
        assert f'"{name}"' in repr(capsule)
        assert px.from_dlpack(capsule).tolist() == [0, 1]
        with pytest.raises(px.BufferError, match="used"):
            px.from_dlpack(capsule)
    with pytest.raises(AttributeError):
        px.from_dlpack([1, 2])


def test_a_producer_on_another_kind_of_device_is_asked_for_a_copy(cpu):
    producer = Foreign(np.arange(3))
    producer.__dlpack_device__ = lambda: (14, 0)
    producer.__dlpack__ = lambda *, dl_device, **options: np.arange(3).__dlpack__(
        dl_device=dl_device, **options
    )
    assert px.from_dlpack(producer, device=cpu).tolist() == [0, 1, 2]
    with pytest.raises(px.BufferError, match="device type 14"):
        px.from_dlpack(producer)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (1.5, None),
        ([1, 2], None),
        (np.float32(1), None),
        (np.ones(2, ">f4"), None),
        (np.ones(2, "M8[s]"), None),
        (np.ones(2, "f4, i1")["f0"], None),
        (np.ones(2, "f4"), px.int32),
    ],
    ids=["number", "list", "scalar", "swapped", "dates", "field", "other dtype"],
)
def test_what_asarray_cannot_share(cpu, value, dtype):
    with pytest.raises(ValueError, match="copy=False"):
        px.asarray(value, dtype=dtype, copy=False)


@pytest.mark.parametrize("seed", range(10))
def test_random_writes_through_aliases_match_numpy(sharing, seed):
    random = np.random.default_rng(seed)
    host = np.arange(64, dtype="int32")
    x = px.asarray(host)
    pairs, reads = [(x, host)], []

    def part():
        ours, theirs = pairs[random.integers(len(pairs))]
        start = random.integers(len(theirs) - 7)
        return ours[start : start + 8], theirs[start : start + 8]

    for _ in range(40):
        (a, host_a), (b, host_b) = part(), part()
        match random.integers(5):
            case 0:
                key = np.s_[random.integers(8) :: random.choice([1, 2])]
                pairs.append((alias(x[key]), host[key]))
            case 1:
                del pairs[1:], a, b
            case 2:
                a[...], host_a[...] = b, host_b.copy()
            case 3:
                a += b
                host_a += host_b
            case 4:
                reads += [(a + b, host_a + host_b), (a[:, None] + b, host_a[:, None] + host_b)]
    for ours, theirs in [(x, host), *reads]:
        assert_same(ours, theirs)
