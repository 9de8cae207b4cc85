"""Making arrays, from nothing and from host data."""

import numpy as np
import pytest

import phalanx as px
from checks import (
    ALL_DTYPES,
    HALVES,
    HOST_DTYPES,
    assert_all_same,
    assert_close,
    assert_same,
    cast,
    whole_numbers,
)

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


@pytest.mark.parametrize("dtype", [dtype for dtype in ALL_DTYPES if dtype != "bfloat16"])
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
        (range(0), "int64"),
        ([np.zeros(2), np.ones(2)], "float64"),
        ([np.ones((), "float32"), 1.0], "float32"),
    ],
)
def test_numbers_and_lists_take_the_default_dtypes(device, value, dtype):
    assert_same(px.asarray(value), np.asarray(value, dtype))


def test_numbers_keep_their_precision_as_float64(device):
    assert_same(px.asarray([0.1], dtype=px.float64), np.array([0.1]))
    assert_same(px.asarray([2**70], dtype=px.float64), np.array([2.0**70]))
    assert px.linspace(0.1, 0.7, 50, dtype=px.float64)[-1].item() == 0.7


def test_a_given_dtype(device):
    assert_same(px.asarray([2**64 - 1, 1], dtype=px.uint64), np.array([2**64 - 1, 1], "uint64"))
    assert_same(px.asarray(np.array([1.5], "longdouble"), dtype=px.float16), np.array([1.5], "float16"))
    assert_same(px.asarray(np.array([2], "uint8").view("bool"), dtype=px.int8), np.array([1], "int8"))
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
        (range(300), {"dtype": px.uint8}, px.OverflowError, "256.*uint8"),
        ("12", {"dtype": px.int32}, px.TypeError, "str"),
        (None, {}, px.TypeError, "NoneType"),
        ([1j], {"dtype": px.float32}, px.TypeError, "complex"),
        (np.zeros(2, "datetime64[s]"), {}, px.TypeError, "datetime"),
        ([1], {"dtype": "no such type"}, px.TypeError, "no such type"),
        ([0.0, 0.0], {"copy": False}, px.ValueError, "copy=False"),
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


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        *((4, dtype) for dtype in ALL_DTYPES),
        *((shape, "float32") for shape in [(), np.array(3), (2, 0), [2, 3]]),
    ],
    ids=str,
)
def test_filled_arrays(device, shape, dtype):
    zeros, ones = np.zeros(shape, HOST_DTYPES[dtype]), np.ones(shape, HOST_DTYPES[dtype])
    like = px.empty(shape, dtype=dtype)
    assert_all_same(
        [
            ("zeros", px.zeros(shape, dtype=dtype), zeros, dtype),
            ("ones", px.ones(shape, dtype=dtype), ones, dtype),
            ("full", px.full(shape, True, dtype=dtype), ones, dtype),
            ("zeros_like", px.zeros_like(like), zeros, dtype),
            ("ones_like", px.ones_like(px.empty_like(like)), ones, dtype),
            ("full_like", px.full_like(like, 7, dtype=px.int32), np.full(shape, 7, "int32")),
        ]
    )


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


@pytest.mark.parametrize(
    ("bounds", "dtype"),
    [
        ((255, -1, -5), "uint8"),
        ((-128, 128), "int8"),
        ((2**64 - 4, 2**64 - 1), "uint64"),
        ((0, 2**64 - 1, 2**63 + 1), "uint64"),
        ((-(2**62), 2**64 - 1, 2**62), "float32"),
        ((3000,), "bfloat16"),
    ],
)
def test_arange_to_the_ends_of_a_dtype(device, bounds, dtype):
    expected = np.array(range(*bounds), HOST_DTYPES[dtype])
    assert_same(px.arange(*bounds, dtype=dtype), cast(expected, dtype), dtype)


@pytest.mark.parametrize("dtype", ["float32", "int16", *HALVES])
def test_fractional_steps_are_rounded_once_on_every_device(device, dtype):
    x, expected = px.linspace(-700.1, 900.3, 5001, dtype=dtype), np.linspace(-700.1, 900.3, 5001)
    expected = cast(np.floor(expected) if dtype == "int16" else expected, dtype)
    assert_same(x[:2000:-3], expected[:2000:-3], dtype)
    assert_same(x, expected, dtype)
    assert_same(px.arange(0.5, 300, 0.1, dtype=dtype), cast(np.arange(2995) * 0.1 + 0.5, dtype), dtype)


def test_arange_linspace_and_eye(device):
    assert_same(px.arange(1, 2, 0.25), np.arange(1, 2, 0.25, "float32"))
    for num, endpoint in [(0, True), (1, True), (7, True), (7, False)]:
        assert_close(px.linspace(-1, 2, num, endpoint=endpoint), np.linspace(-1, 2, num, endpoint=endpoint))
    for k in (-9, -1, 0, 2):
        assert_same(px.eye(3, 4, k=k, dtype=px.int32), np.eye(3, 4, k, "int32"))


@pytest.mark.parametrize("k", [2**63, 10**30, -(2**63) - 1])
def test_a_diagonal_beyond_64_bits_is_outside_the_matrix(device, k):
    x, near = px.ones((2, 3)), 9 if k > 0 else -9
    assert_same(px.eye(2, 3, k=k), np.zeros((2, 3), "float32"))
    assert_same(px.tril(x, k=k), np.tril(np.asarray(x), near))
    assert_same(px.triu(x, k=k), np.triu(np.asarray(x), near))
    assert (px.linalg.diagonal(x, offset=k).shape, px.linalg.trace(x, offset=k).item()) == ((0,), 0)
    with pytest.raises(TypeError):
        px.eye(2, k=1.5)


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


def test_an_array_that_needs_no_change_is_returned_itself(device):
    x = px.ones(2)
    assert px.asarray(x, dtype=px.float32, device=device) is x
    assert px.astype(x, px.float32, copy=False, device=device) is x
    assert px.astype(x, px.float32) is not x


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_fills_and_ranges(device, dtype):
    assert_same(px.full((2, 3), 1 - 2j, dtype=dtype), np.full((2, 3), 1 - 2j, dtype))
    assert_same(px.eye(2, 3, k=1, dtype=dtype), np.eye(2, 3, 1, dtype))
    assert_same(px.arange(0.5, 3, dtype=dtype), np.array([0.5, 1.5, 2.5], dtype))
    assert_same(px.linspace(0, 1, 5, dtype=dtype), np.linspace(0, 1, 5, dtype=dtype))
    for endpoint, num in [(True, 9), (False, 8), (True, 1), (True, 0)]:
        expected = np.linspace(1 - 2j, 3j, num, endpoint=endpoint, dtype=dtype)
        assert_same(px.linspace(1 - 2j, 3j, num, endpoint=endpoint, dtype=dtype), expected)


def test_the_ends_of_linspace(device):
    assert px.linspace(0, 1 + 0j, 2).dtype == px.complex64
    assert px.linspace(px.asarray(1), np.array(2.0), 3).tolist() == [1, 1.5, 2]
    for call in (lambda: px.linspace(0, 1j, 2, dtype=px.float32), lambda: px.linspace("0", 1, 2)):
        with pytest.raises(px.TypeError):
            call()


def test_linspace_between_ends_too_far_apart_for_float64(device):
    end = 2.0**1023
    assert px.linspace(-end, end, 3).tolist() == [-np.inf, 0, np.inf]
    if px.can_cast(px.zeros(1), px.float64):
        assert px.linspace(end, -end, 4, dtype=px.float64, endpoint=False).tolist() == [
            end,
            end / 2,
            0,
            -end / 2,
        ]


def test_arrays_as_fill_values_and_bounds(device):
    three = px.asarray(3, dtype=px.int32)
    filled = px.full((2, 2), three)
    filled[0] = 0
    assert_same(filled, np.array([[0, 0], [3, 3]], "int32"))
    assert_same(px.full_like(px.zeros((2, 2)), px.arange(2, device="cpu")), np.array([[0, 1]] * 2, "float32"))
    assert_same(px.arange(three), np.arange(3))
    assert px.zeros(three).shape == px.zeros((three,)).shape == (3,)
