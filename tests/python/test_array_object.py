"""The array as a Python object: attributes, conversions, text and copies."""

import copy
import operator
import pickle

import numpy as np
import pytest

import phalanx as px
from checks import ALL_DTYPES, MIB, assert_fields, assert_same, special_values, to_px


def test_attributes(device):
    x = px.zeros((2, 3), dtype=px.int64)
    assert (x.shape, x.ndim, x.size, x.nbytes, len(x)) == ((2, 3), 2, 6, 48, 2)
    assert (x.dtype, x.device) == (px.int64, device)


@pytest.mark.parametrize("name", ALL_DTYPES)
def test_dtypes(name):
    dtype = getattr(px, name)
    assert (str(dtype), repr(dtype), dtype.itemsize) == (
        name,
        f"phalanx.{name}",
        np.dtype(name.replace("bf", "f")).itemsize,
    )
    assert pickle.loads(pickle.dumps(dtype)) is copy.deepcopy(dtype) is dtype


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (True, px.bool),
        (-(2**62) - 1, px.int64),
        (2**64 - 1, px.uint64),
        (-0.375, px.bfloat16),
        (0.1, px.float64),
        (1.5 - 2j, px.complex64),
        (0.1 + 0.2j, px.complex128),
    ],
)
def test_one_element_as_a_python_number(device, value, dtype):
    x = px.asarray(value, dtype=dtype)
    for number in (x.item(), x.tolist(), x[None].item(), type(value)(x)):
        assert (type(number), number) == (type(value), value)


def test_real_numbers_become_complex_but_not_the_reverse(device):
    assert [complex(px.asarray(value)) for value in (True, -3, -px.inf)] == [1, -3, complex(-px.inf, 0)]
    assert repr(complex(px.asarray(px.nan))) == "(nan+nanj)"
    assert (bool(px.asarray(1j)), bool(px.asarray(0j))) == (True, False)
    for convert in (int, float, operator.index):
        with pytest.raises(px.TypeError, match="complex64"):
            convert(px.asarray(1 + 0j))


def test_python_protocols(device):
    x = px.arange(3)
    assert (int(px.asarray(-2.7)), float(x[1]), bool(x[0])) == (-2, 1.0, False)
    assert "abc"[x[2]] == "c"
    assert f"{px.asarray(0.5):.2f}" == "0.50"
    assert [row.tolist() for row in px.eye(2)] == [[1, 0], [0, 1]]
    assert [row.item() for row in reversed(x)] == [2, 1, 0]
    assert (2 in x, 3 in x) == (True, False)
    assert np.asarray(x, dtype="float16").dtype == "float16"


@pytest.mark.parametrize(
    ("convert", "shape", "error"),
    [
        (bool, (2,), px.ValueError),
        (bool, (0,), px.ValueError),
        (px.Array.item, (2,), px.ValueError),
        (float, (2,), px.TypeError),
        (int, (0,), px.TypeError),
        (operator.index, (), px.TypeError),
        (len, (), px.TypeError),
        (iter, (), px.TypeError),
        (hash, (), TypeError),
        (lambda x: np.asarray(x, copy=False), (2,), px.ValueError),
    ],
)
def test_conversions_that_are_refused(device, convert, shape, error):
    with pytest.raises(error):
        convert(px.zeros(shape))


@pytest.mark.parametrize("op", [operator.add, operator.eq, operator.matmul, px.add])
@pytest.mark.parametrize("host", [np.ones(2), [1, 1]], ids=["numpy", "list"])
def test_host_arrays_are_not_operands(device, op, host):
    for operands in [(px.ones(2), host), (host, px.ones(2))]:
        with pytest.raises(px.TypeError, match="asarray"):
            op(*operands)


def test_other_types_get_their_turn(device):
    class Other:
        def __radd__(self, x):
            return "mine"

    assert px.ones(2) + Other() == "mine"
    assert (px.ones(2) == "text") is False
    with pytest.raises(TypeError, match="unsupported operand"):
        px.ones(2) * None
    with pytest.raises(px.TypeError, match="add"):
        px.add(1, 2)


def test_shapes_that_do_not_broadcast(device):
    with pytest.raises(px.LengthMismatch, match=r"add.*3.*4") as vectors:
        px.ones(3) + px.ones(4)
    assert_fields(vectors.value, op="add", a=3, b=4, expected=(3,), got=(4,))
    with pytest.raises(px.ShapeMismatch, match=r"multiply.*\(2, 3\).*\(4,\)") as others:
        px.ones((2, 3)) * px.ones(4)
    assert not isinstance(others.value, px.LengthMismatch)
    assert_fields(others.value, op="multiply", expected=(2, 3), got=(4,))


def test_repr_shows_values_dtype_and_device(device):
    text = repr(px.asarray([[1.5, -2], [px.nan, px.inf]]))
    assert all(part in text for part in ("1.5", "-2", "nan", "inf", "float32", str(device)))


@pytest.mark.parametrize(
    ("dtype", "values", "text"),
    [
        ("int8", [-128, 65], "[-128,   65]"),
        ("uint64", [2**64 - 1], "[18446744073709551615]"),
        ("float16", [0.1, 2, 65504, -px.inf], "[   0.1,     2., 65500.,   -inf]"),
        ("bfloat16", [0.1, 3.14159, 1e30, px.nan], "[  0.1,  3.14, 1e+30,   nan]"),
    ],
)
def test_repr_has_the_fewest_digits_that_tell_the_value(device, dtype, values, text):
    assert repr(px.asarray(values, dtype=dtype)) == f"Array({text}, dtype={dtype}, device={device})"


def test_repr_leaves_out_the_middle_of_a_large_array(device, memory):
    x = px.arange(4 * MIB)
    px.eval(x)
    memory.set_budget(memory.stats().reserved_bytes + 4 * MIB)
    text = repr(px.broadcast_to(x, (1000, 4 * MIB)))
    assert "..." in text
    assert str(4 * MIB - 1) in text
    assert len(text) < 1000


@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_pickling_keeps_values_dtype_and_device(device, dtype, protocol):
    host = np.resize(special_values(dtype), (9, 7))
    data = pickle.dumps(to_px(host, dtype).T, protocol)
    with px.Device("cpu"):
        restored = pickle.loads(data)
    assert restored.device == device
    assert_same(restored, host.T, dtype)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_copies_are_independent(device, duplicate):
    x = px.zeros(2)
    y = duplicate(x)
    y[0] = 1
    assert (x.tolist(), y.tolist()) == ([0, 0], [1, 0])
