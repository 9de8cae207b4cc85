"""PyTorch and CuPy on a GPU: no copies, and work in the right order."""

import contextlib

import numpy as np
import pytest

import phalanx as px
from checks import assert_same

SIZE = 1 << 20
SPIN = 'extern "C" __global__ void spin(long long n) { for (long long t = clock64(); clock64() - t < n;) {} }'
CYCLES = 200_000_000  # Long enough for work that does not wait to overtake it.


class Torch:
    def __init__(self):
        self.xp = pytest.importorskip("torch")
        if not self.xp.cuda.is_available():
            pytest.skip("PyTorch has no GPU")

    def put(self, host):
        return self.xp.as_tensor(host, device="cuda")

    def get(self, x):
        return x.cpu().numpy()

    def address(self, x):
        return x.data_ptr()

    def own_stream(self):
        return self.xp.cuda.stream(self.xp.cuda.Stream())

    def stall(self):
        self.xp.cuda._sleep(CYCLES)


class CuPy:
    def __init__(self):
        self.xp = pytest.importorskip("cupy")
        self.put, self.get = self.xp.asarray, self.xp.asnumpy
        self.spin = self.xp.RawKernel(SPIN, "spin")

    def address(self, x):
        return x.data.ptr

    def own_stream(self):
        return self.xp.cuda.Stream(non_blocking=True)

    def stall(self):
        self.spin((1,), (1,), (np.int64(CYCLES),))


@pytest.fixture(params=[Torch, CuPy])
def peer(request, device):
    if str(device.accelerator) not in ("cuda", "rocm"):
        pytest.skip(f"{device} has no streams")
    library = request.param()
    if library.put(np.ones(1)).__dlpack_device__() != px.ones(1).__dlpack_device__():
        pytest.skip(f"{request.param.__name__} is not on {device}")
    return library


@pytest.fixture(params=["default stream", "own stream"])
def stream(request, peer):
    with peer.own_stream() if request.param == "own stream" else contextlib.nullcontext():
        yield


@pytest.fixture
def stall(device):
    """Keeps our own stream busy."""
    language = px.kernels.Language.CUDA if str(device.accelerator) == "cuda" else px.kernels.Language.HIP
    kernel = px.kernels.SourceKernel(language, "spin", SPIN.replace("(long", "(float* x, long", 1))
    unused = px.zeros(1)
    return lambda: kernel.launch(unused, np.int64(CYCLES), groups=1, threads=1)


def twice(test):
    """Compiling, loading and allocating wait for the GPU, so only a second round can show a race."""
    for value in (1.0, 2.0):
        test(value)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float32", "complex64", "complex128"])
def test_nothing_is_copied_either_way(peer, memory, dtype):
    host = (np.arange(24).reshape(4, 6) % 5).astype(dtype)
    whole = peer.put(host)
    theirs = whole[1:, 1::2].T
    allocations = memory.stats().allocations
    ours = px.from_dlpack(theirs)
    for each in ours, px.asarray(theirs, copy=False):
        assert peer.address(peer.xp.from_dlpack(each)) == peer.address(theirs)
    assert memory.stats().allocations == allocations
    assert_same(ours, host[1:, 1::2].T)
    ours[...] = True
    host[1:, 1::2] = 1
    np.testing.assert_array_equal(peer.get(whole), host, strict=True)

    x = px.asarray(host)
    peer.xp.from_dlpack(x[2:].T)[...] = 0
    host[2:] = 0
    assert_same(x, host)


def test_bfloat16_with_pytorch(peer):
    if not isinstance(peer, Torch):
        pytest.skip("only PyTorch is known to have bfloat16")
    theirs = peer.xp.from_dlpack(px.full(3, 1.5, dtype=px.bfloat16))
    assert theirs.dtype == peer.xp.bfloat16
    assert_same(px.from_dlpack(theirs * 2), np.full(3, 3, "float32"), "bfloat16")


def test_asarray_copies_on_the_gpu(peer, device):
    theirs = peer.put(np.arange(3, dtype="float32"))
    ours = px.asarray(theirs)
    theirs[...] = 9
    assert (ours.device, ours.tolist()) == (device, [0, 1, 2])


def test_an_import_waits_for_the_producer(peer, stream):
    theirs = peer.put(np.zeros(SIZE, "float32"))

    @twice
    def _(value):
        peer.stall()
        theirs[...] = value
        assert px.min(px.from_dlpack(theirs)).item() == value


def test_the_consumer_waits_for_an_export(peer, stream, stall):
    x = px.zeros(SIZE)

    @twice
    def _(value):
        stall()
        x[...] = value
        assert float(peer.xp.from_dlpack(x).min()) == value


def test_later_work_is_in_order_with_the_default_stream(peer, stall):
    x = px.zeros(SIZE)
    theirs = peer.xp.from_dlpack(x)

    @twice
    def _(value):
        peer.stall()
        theirs[...] = value
        assert x[-1].item() == value
        stall()
        doubled = x * 2
        theirs[...] = 0
        assert px.min(doubled).item() == 2 * value
        stall()
        x[...] = -value
        assert float(theirs.max()) == -value


def test_our_memory_is_not_reused_while_the_consumer_reads_it(peer, stream):
    @twice
    def _(value):
        theirs = peer.xp.from_dlpack(px.full(SIZE, value))
        peer.stall()
        least = theirs.min()
        del theirs
        px.eval(px.full(SIZE, -1.0))
        assert float(least) == value


def test_their_memory_is_not_reused_while_we_read_it(peer, stream, stall):
    zeros = peer.put(np.zeros(SIZE, "float32"))

    @twice
    def _(value):
        ours = px.from_dlpack(zeros + value)
        stall()
        least = px.min(ours)
        del ours
        reused = zeros - 1
        assert (least.item(), float(reused[0])) == (value, -1)
