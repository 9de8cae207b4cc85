"""Small inputs that have broken other array libraries, with their results spelled out.

Each stands for a kind of fault, which the file of its topic tests at length. Those that need files, captures,
solvers or large arrays are there, and in test_extremes.py; those that need ranks are in ranks/edge_cases.py.
"""

import math
import sys

import numpy as np
import pytest

import phalanx as px
from checks import MIB, assert_same, normal

NAN = math.nan


def stored(values, dtype="float32"):
    """An array whose values no compiler can know."""
    return px.asarray(np.array(values, dtype))


def test_reductions_of_an_empty_vector(device):
    x = stored([])
    assert (px.sum(x).item(), px.prod(x).item()) == (0, 1)
    assert math.isnan(px.mean(x).item())
    with pytest.raises(px.ValueError):
        px.max(x)


def test_a_nan_is_the_maximum(device):
    x = stored([3, NAN, 1, 5])
    assert math.isnan(px.max(x).item())
    assert px.argmax(x).item() == 1


def test_a_nan_is_sorted_last(device):
    assert_same(px.sort(stored([1, NAN, 2, 0])), np.array([0, 1, 2, NAN], "float32"))


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32"])
def test_division_rounds_down(device, dtype):
    a, b = stored([-7, 7], dtype), stored([3, -3], dtype)
    assert ((a // b).tolist(), (a % b).tolist()) == ([-3, -3], [2, -2])
    assert ((a[0] // 3).item(), (a[0] % 3).item(), (7 // b[1]).item(), (7 % b[1]).item()) == (-3, 2, -3, -2)


def test_integer_division_raises_no_signal(device):
    a, b = stored([7, -7, 0, -(2**31)], "int32"), stored([0, 0, 0, -1], "int32")
    assert ((a // b).tolist(), (a % b).tolist()) == ([0, 0, 0, -(2**31)], [0, 0, 0, 0])
    assert ((a // 0).tolist(), (a // -1).tolist()) == ([0, 0, 0, 0], [-7, 7, 0, -(2**31)])


def test_the_mean_of_more_ones_than_float16_can_count(device):
    assert_same(px.mean(stored([1] * 70_000, "float16")), np.float16(1))


def test_a_pending_read_sees_the_old_values(device):
    x = stored([1, 2, 3])
    y = x + 1
    x[0] = 9
    assert (y.tolist(), x.tolist()) == ([2, 3, 4], [9, 2, 3])


@pytest.mark.parametrize(
    "statement",
    [
        "view[...] = 9",
        "view += 1",
        "view[0, 0] = 9",
        "view[1][0] = 9",
        "view[:1].T[1:] += 1",
        "view[0, px.asarray([1])] = 9",
        "view[0][view[0] > 1] = 9",
        "px.capture(lambda row: row.__iadd__(1), px.zeros(3))(view[0])",
    ],
)
def test_a_broadcast_view_cannot_be_written(device, statement):
    x = stored([1, 2, 3])
    with pytest.raises(px.ValueError, match="broadcast view"):
        exec(statement, {"px": px, "view": px.broadcast_to(x, (2, 3))})
    assert x.tolist() == [1, 2, 3]


def test_a_copy_of_part_of_a_broadcast_can_be_written_and_so_can_its_source(device):
    x = stored([1, 2, 3])
    row = px.broadcast_to(x, (2, 3))[0]
    copies = [px.copy(row), px.asarray(row, copy=True), px.astype(row, px.float32), +row, row[px.arange(3)]]
    for array in [*copies, x]:
        array[0] += 8
    assert [array.tolist() for array in [*copies, row]] == [[9, 2, 3]] * 6


def test_a_third_has_the_same_bits_fused_or_not(device):
    a, b = px.asarray(normal(5000, seed=1)), px.asarray(normal(5000, seed=2))
    third = a * (1 / 3)
    px.eval(third)
    assert np.asarray(a * (1 / 3) + b).tobytes() == np.asarray(third + b).tobytes()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_long_chain_takes_the_same_work_in_each_round_and_no_more_of_the_host(device, run_python):
    source = """
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * 4096

        x = px.asarray(np.zeros(1000, "int32"))
        for _ in range(10):
            for _ in range(10_000):
                x = x + 1
            px.synchronize()
            print(x.device.counters().kernels_launched, len(px.explain(x)), resident())
        assert x.tolist() == [100_000] * 1000
    """
    # Or a sanitizer would hold on to what is freed.
    options = {"PHALANX_DEVICE": str(device), "ASAN_OPTIONS": "detect_leaks=0:quarantine_size_mb=0"}
    launched, pending, resident = np.loadtxt(run_python(source, **options).splitlines()).T
    assert np.ptp(np.diff(launched)) <= 1
    assert pending.max() < 2000
    assert resident[-1] - resident[4] < 2 * MIB


def test_what_shading_languages_get_wrong(device):
    bits = np.array([0x7FC00000, 0xFFC00000, 0x7F800001, 0x7F800000, 0], "uint32")
    assert px.isnan(px.asarray(bits.view("float32"))).tolist() == [True, True, True, False, False]
    assert px.tanh(stored([44, 45, 1000, -44, -45, -1000])).tolist() == [1, 1, 1, -1, -1, -1]
