"""Making arrays, from nothing and from host data."""

import numpy as np
import pytest

import phalanx as px
from checks import DTYPES, assert_close, assert_same, whole_numbers

LAYOUTS = {
    "contiguous": lambda x: x,
    "transposed": lambda x: x.T,
    "reversed": lambda x: x[::-1, ::-2],
    "broadcast": lambda x: np.broadcast_to(x[0], (3, 7)),
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder(">")),
    "unaligned": lambda x: np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1),
    "no axes": lambda x: x[1, 1, ...],
    "empty": lambda x: x[:0],
}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_numpy_arrays_keep_their_values_and_dtype(device, layout, dtype):
    host = LAYOUTS[layout](whole_numbers((5, 7), dtype))
    x = px.asarray(host)
    assert x.device == device
    assert_same(x, host)


def test_both_directions_copy(device):
    host = np.zeros(3, "float32")
    x = px.asarray(host)
    host[0] = 1
    np.asarray(x)[1] = 1
    assert x.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (True, "bool"),
        (3, "int64"),
        (0.1, "float32"),
        (np.float64(0.1), "float32"),
        ([], "float32"),
        ([[True], [False]], "bool"),
        ((True, 2), "int64"),
        ([[1, 2], [3, 0.1]], "float32"),
        ([2**70, 0.5], "float32"),
        (range(3), "int64"),
        ([np.zeros(2), np.ones(2)], "float64"),
    ],
)
def test_numbers_and_lists_take_the_default_dtypes(device, value, dtype):
    assert_same(px.asarray(value), np.asarray(value, dtype))


def test_a_given_dtype(device):
    assert_same(px.asarray([0.1], dtype=px.float64), np.array([0.1]))
    assert_same(px.asarray([2**70], dtype=px.float64), np.array([2.0**70]))
    assert_same(px.asarray([1.9, -1.9], dtype=px.int32), np.array([1, -1], "int32"))
    assert_same(px.asarray(np.array([200], "uint8"), dtype=px.float32), np.array([200], "float32"))
    assert px.zeros(1, dtype=np.int32).dtype == px.zeros(1, dtype="int32").dtype == px.int32


@pytest.mark.parametrize(
    ("value", "options", "error", "message"),
    [
        ([[1], [2, 3]], {}, px.ValueError, "inhomogeneous"),
        ([2**63], {}, px.OverflowError, "asarray"),
        ([2**63, -1], {}, px.OverflowError, "asarray"),
        ([2**70], {}, px.OverflowError, "asarray"),
        ([2**31], {"dtype": px.int32}, px.OverflowError, "int32"),
        ("12", {"dtype": px.int32}, px.TypeError, "str"),
        (None, {}, px.TypeError, "NoneType"),
        ([1j], {}, px.TypeError, "complex"),
        (np.zeros(2, "float16"), {}, px.TypeError, "float16"),
        ([1], {"dtype": "no such type"}, px.TypeError, "no such type"),
        (np.zeros(2), {"copy": False}, px.ValueError, "copy=False"),
    ],
)
def test_what_asarray_refuses(device, value, options, error, message):
    with pytest.raises(error, match=message):
        px.asarray(value, **options)


def test_our_own_arrays_are_copied_only_on_request(device):
    x = px.zeros(2)
    shared = [
        px.asarray(x),
        px.asarray(x, copy=False),
        px.astype(x, px.float32, copy=False),
        x.to_device(device),
    ]
    copied = [
        px.asarray(x, copy=True),
        px.astype(x, px.float32),
        px.copy(x),
        px.asarray(x, dtype=px.int32),
        +x,
    ]
    x[0] = 1
    assert [y.tolist() for y in shared] == [[1, 0]] * len(shared)
    assert [y.tolist() for y in copied] == [[0, 0]] * len(copied)
    with pytest.raises(px.ValueError, match="copy=False"):
        px.asarray(x, dtype=px.int32, copy=False)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), np.array(3), 4, (2, 0), [2, 3]], ids=str)
def test_filled_arrays(device, shape, dtype):
    options = {"dtype": getattr(px, dtype)}
    assert_same(px.zeros(shape, **options), np.zeros(shape, dtype))
    assert_same(px.ones(shape, **options), np.ones(shape, dtype))
    assert_same(px.full(shape, True, **options), np.ones(shape, dtype))
    like = px.empty(shape, **options)
    assert_same(px.zeros_like(like), np.zeros(shape, dtype))
    assert_same(px.ones_like(px.empty_like(like)), np.ones(shape, dtype))
    assert_same(px.full_like(like, 7, dtype=px.int32), np.full(shape, 7, "int32"))


def test_default_dtypes(device):
    assert [px.full(1, value).dtype for value in (True, 1, 1.0)] == [px.bool, px.int64, px.float32]
    assert {x.dtype for x in (px.zeros(1), px.ones(1), px.empty(1), px.eye(1), px.linspace(0, 1, 2))} == {
        px.float32
    }


@pytest.mark.parametrize(
    "bounds", [(5,), (0,), (2, 9), (9, 2), (9, 2, -3), (0, 10, 4), (2**62, 2**62 + 3), (100_003,)]
)
def test_arange_of_integers(device, bounds):
    assert_same(px.arange(*bounds), np.arange(*bounds))


def test_arange_linspace_and_eye(device):
    assert_same(px.arange(1, 2, 0.25), np.arange(1, 2, 0.25, "float32"))
    for num, endpoint in [(0, True), (1, True), (7, True), (7, False)]:
        assert_close(px.linspace(-1, 2, num, endpoint=endpoint), np.linspace(-1, 2, num, endpoint=endpoint))
    assert px.linspace(0.1, 0.7, 50, dtype=px.float64)[-1].item() == 0.7
    for k in (-9, -1, 0, 2):
        assert_same(px.eye(3, 4, k=k, dtype=px.int32), np.eye(3, 4, k, "int32"))


def test_bad_shapes_and_ranges(device):
    for shape in [(2, -1), (1,) * 33, (2**32, 2**32), (2**62, 4), (2**64,)]:
        with pytest.raises(px.ValueError):
            px.zeros(shape)
    for shape in (2.0, "2", (2, None)):
        with pytest.raises(px.TypeError, match="shape"):
            px.zeros(shape)
    for bounds in [(0, 5, 0), (0, px.inf), (px.nan,)]:
        with pytest.raises(px.ValueError, match="arange"):
            px.arange(*bounds)


def test_a_list_of_arrays_and_numbers_is_float64_only_if_an_array_is(device):
    assert px.asarray([px.ones(()), 1.0]).dtype == px.float32
    assert px.asarray([px.ones((), dtype=px.float64), 1.0]).dtype == px.float64
    assert px.asarray([np.ones(2), np.ones(2)]).dtype == px.float64
