"""Sizes at which 32-bit counters, float32 accumulators and launch limits give out."""

import numpy as np
import pytest

import phalanx as px
from checks import assert_same


def test_one_more_value_than_a_full_grid(device):
    host = np.arange(65_535 * 64 + 1, dtype="int32")
    assert_same(px.copy(px.asarray(host)[::-1]), host[::-1])


def test_more_rows_than_a_grid_dimension(device):
    host = np.arange(70_000 * 3 * 5, dtype="int32").reshape(70_000, 3, 5)
    assert_same(px.asarray(host).mT + 1, host.mT + 1)
    assert_same(px.asarray(host) @ px.ones((5, 2)), host.astype("float32") @ np.ones((5, 2), "float32"))


def test_a_float32_sum_goes_on_past_the_last_exact_integer(device):
    ones = px.asarray(np.ones((40_000_000, 2), "float32"))
    assert px.sum(ones, axis=0).tolist() == [4e7, 4e7]
    assert px.sum(ones).item() == 8e7


def test_a_broadcast_whose_count_overflows_is_refused_at_once(device):
    column = px.broadcast_to(px.ones(1), (2**32, 1))
    with pytest.raises(px.ValueError):
        column + column.T


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["bool", "uint8"])
def test_positions_beyond_32_bits(device, dtype):
    x = px.zeros(2**31 + 8, dtype=dtype)
    x[-1] = True
    assert px.argmax(x).item() == 2147483655
    assert px.sum(x == 0).item() == 2**31 + 7
    assert px.take(x, px.asarray([2**31 + 7, 7])).tolist() == [True, False]
    assert px.argmax(px.reshape(x, (8, -1))[:, -3:] != 0, axis=0).tolist() == [0, 0, 7]


@pytest.mark.slow
def test_an_array_of_more_than_four_gibibytes(device):
    if "llvmpipe" in device.name:
        pytest.skip("all the bindings of a kernel hold less")
    x = px.arange(2**30 + 3, dtype=px.int32)
    px.eval(x)
    x += 1
    assert x[-2:].tolist() == [2**30 + 2, 2**30 + 3]
    assert px.sum(x).item() == (2**30 + 3) * (2**30 + 4) // 2
