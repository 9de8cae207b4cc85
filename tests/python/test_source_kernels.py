"""Kernels in the vendors' languages, each on the devices that take it."""

import numpy as np
import pytest

import phalanx as px
from phalanx.kernels import Language, SourceKernel

CUDA = """
extern "C" __global__ void axpy(float* y, const float* x, float a, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
"""
PTX = """
.version 7.0
.target sm_75
.address_size 64
.visible .entry fill(.param .u64 out, .param .u32 value) {
  .reg .u32 thread, word;
  .reg .u64 address;
  ld.param.u64 address, [out];
  ld.param.u32 word, [value];
  mov.u32 thread, %tid.x;
  mad.wide.u32 address, thread, 4, address;
  st.u32 [address], word;
  ret;
}
"""
WGSL = """
struct Numbers { a: f32, n: i32 }
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<uniform> numbers: Numbers;

@compute @workgroup_size(64)
fn axpy(@builtin(global_invocation_id) id: vec3u) {
  if (i32(id.x) < numbers.n) { y[id.x] += numbers.a * x[id.x]; }
}
"""
SOURCES = {Language.CUDA: CUDA, Language.PTX: PTX, Language.HIP: CUDA, Language.WGSL: WGSL}
LANGUAGES = {"cuda": Language.CUDA, "rocm": Language.HIP, "vulkan": Language.WGSL, "metal": Language.WGSL}


@pytest.fixture
def language(device):
    if str(device.accelerator) not in LANGUAGES:
        pytest.skip(f"{device} takes no vendor's source")
    return LANGUAGES[str(device.accelerator)]


@pytest.fixture
def axpy(language):
    kernel = SourceKernel(language, "axpy", SOURCES[language])
    threads = 1 if language == Language.WGSL else 64

    def launch(y, x, a):
        kernel.launch(y, x, np.float32(a), (y.size, px.int32), groups=-(-y.size // 64), threads=threads)

    return launch


def test_a_launch_comes_in_order_and_is_counted(axpy, device):
    x = px.arange(200.0)
    y = x + 1
    before = y * 2
    axpy(y, x * x, 0.5)
    px.eval(x)
    counters = device.counters()
    axpy(y, x, 1)
    assert device.counters().kernels_compiled == counters.kernels_compiled
    assert device.counters().kernels_launched == counters.kernels_launched + 1
    i = np.arange(200)
    np.testing.assert_array_equal(y, 2 * i + 1 + i * i / 2)
    np.testing.assert_array_equal(before, 2 * (i + 1))


@pytest.mark.parametrize(
    ("target", "source"),
    [
        (np.s_[3:10], np.s_[131:138]),
        (np.s_[64:128], np.s_[:64]),
        (np.s_[::2], np.s_[::-2]),
        (np.s_[:0], np.s_[:0]),
    ],
)
def test_views_may_have_offsets_and_strides_and_share_storage(axpy, target, source):
    expected = np.arange(140, dtype=np.float32)
    x = px.asarray(expected)
    axpy(x[target], x[source], 3)
    expected[target] += 3 * expected[source]
    np.testing.assert_array_equal(x, expected)


def test_copying_a_view_back_never_undoes_a_write(axpy):
    x = px.arange(8.0)
    with pytest.raises(px.ValueError, match="arrays 1 and 0 are writable and may overlap"):
        axpy(x, x[::-1], 1)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
@pytest.mark.parametrize("view", [np.s_[:1], np.s_[:4], np.s_[256:259], np.s_[256:]])
def test_wgsl_writes_no_neighbour_of_a_view_that_ends_within_a_word(language, dtype, view):
    if language != Language.WGSL:
        pytest.skip("only WGSL binds whole words")
    source = """
    @group(0) @binding(0) var<storage, read_write> y: array<u32>;
    @compute @workgroup_size(8)
    fn clear(@builtin(global_invocation_id) id: vec3u) {
      if (id.x < arrayLength(&y)) { y[id.x] = 0u; }
    }
    """
    expected = np.ones(263, dtype)
    x = px.asarray(expected)
    SourceKernel(language, "clear", source).launch(x[view])
    expected[view] = 0
    np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize("numbers", [[], [np.float32(1)]])
def test_too_few_arguments_are_a_type_error(language, numbers):
    y = px.ones(4)
    with pytest.raises(px.TypeError, match="axpy"):
        SourceKernel(language, "axpy", SOURCES[language]).launch(y, px.ones(4), *numbers)
    assert y.tolist() == [1] * 4


def test_ptx_runs_on_cuda(device):
    if device.accelerator != px.Accelerator.CUDA:
        pytest.skip(f"{device} does not take PTX")
    x = px.zeros(5, dtype=px.int32)
    SourceKernel("ptx", "fill", PTX).launch(x[1:], np.uint32(7), threads=3)
    assert x.tolist() == [0, 7, 7, 7, 0]


def test_a_broadcast_is_read(axpy):
    y = px.zeros((2, 3))
    axpy(y, px.broadcast_to(px.arange(3.0), (2, 3)), 2)
    assert y.tolist() == [[0, 2, 4], [0, 2, 4]]


@pytest.mark.parametrize("rows", [0, slice(1), slice(None)], ids=["row", "slice", "whole"])
def test_nothing_is_written_through_a_broadcast(axpy, rows):
    x = px.asarray([1.0, 2.0, 3.0])
    view = px.broadcast_to(x, (2, 3))[rows]
    axpy(view, px.ones(view.shape), 2)
    assert x.tolist() == [1, 2, 3]


def test_an_array_is_written_beside_a_row_of_its_own_broadcast(axpy):
    x = px.asarray([1.0, 2.0, 3.0])
    row = px.broadcast_to(x, (2, 3))[0]
    axpy(row, x, 2)
    assert x.tolist() == [1, 2, 3]
    axpy(x, row, 2)
    assert x.tolist() == [3, 6, 9]


@pytest.mark.parametrize("mistake", ["syntax", "name"])
def test_source_that_does_not_compile_changes_nothing(language, mistake):
    name, source = ("axpy", "this is no program") if mistake == "syntax" else ("other", SOURCES[language])
    y = px.ones(4)
    with pytest.raises(px.CompileFailed) as caught:
        SourceKernel(language, name, source).launch(y, y, np.float32(1), np.int32(4))
    assert caught.value.kernel == name
    assert caught.value.log
    assert y.tolist() == [1] * 4


@pytest.mark.parametrize("groups", [0, 1])
def test_another_vendors_language_is_refused(device, groups):
    own = LANGUAGES.get(str(device.accelerator))
    for other in set(Language) - {own, Language.PTX if own == Language.CUDA else own}:
        with pytest.raises(px.CompileFailed, match=f"{device} does not run {other} source"):
            SourceKernel(other, "axpy", SOURCES[other]).launch(px.ones(4), groups=groups)


def test_languages_are_spelled_as_text():
    assert [str(language) for language in Language] == ["cuda", "ptx", "hip", "wgsl"]
    assert Language(" WGSL ") == Language.WGSL


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("glsl", "f", ""), px.ValueError, "cuda, ptx, hip and wgsl"),
        ((None, "f", ""), px.TypeError, "language must be a str"),
        (("cuda", "f()", ""), px.ValueError, "cannot name a kernel"),
        (("cuda", "f", b""), px.TypeError, "source must be a str"),
        (("cuda", "f", "a\0b"), px.ValueError, "null character at byte 1"),
        (("cuda", "f", "\udc80"), px.ValueError, "surrogate"),
    ],
)
def test_a_bad_kernel_is_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        SourceKernel(*arguments)


@pytest.mark.parametrize(
    ("argument", "options", "error", "message"),
    [
        (3, {}, px.TypeError, r"argument 1 is of type int.*numpy.int32\(3\)"),
        (np.ones(3), {}, px.TypeError, "pass a phalanx array"),
        ((1.5, px.int32), {}, px.TypeError, "argument 1 is int32, which cannot hold 1.5"),
        ((2**31, "int32"), {}, px.OverflowError, "cannot hold 2147483648"),
        (np.int32(1), {"groups": -1}, px.ValueError, "the groups cannot be"),
        (np.int32(1), {"groups": 2**32}, px.ValueError, "the groups cannot be"),
        (np.int32(1), {"groups": (1, 1, 1, 1)}, px.ValueError, "one to three"),
        (np.int32(1), {"threads": (4, 0)}, px.ValueError, "the threads cannot be"),
        (np.int32(1), {"threads": 1.5}, px.TypeError, "threads"),
        (np.int32(1), {"threads": 64}, px.ValueError, "WGSL states its threads"),
        (np.int32(1), {"shared_bytes": -1}, px.ValueError, "shared_bytes"),
    ],
)
def test_a_bad_launch_is_refused(argument, options, error, message):
    with pytest.raises(error, match=message):
        SourceKernel("wgsl", "axpy", WGSL).launch(px.ones(4, device="cpu"), argument, **options)


def test_the_arrays_give_one_device(device):
    kernel = SourceKernel("wgsl", "axpy", WGSL)
    with pytest.raises(px.TypeError, match="at least one argument must be an array"):
        kernel.launch(np.int32(1))
    if device != px.Device("cpu"):
        with pytest.raises(px.DeviceMismatch):
            kernel.launch(px.ones(4), px.ones(4, device="cpu"))
