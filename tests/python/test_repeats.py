"""Work that resembles earlier work reuses its plans, and must not be mistaken for it."""

import numpy as np
import pytest

import phalanx as px
from checks import assert_same, launching, whole_numbers

HOST = whole_numbers((3, 8, 8))

LOOKALIKES = {
    "scalars": [lambda xp, a, b, k=k, m=m: a * k + m for k, m in [(2, 3), (3, 2), (2, 2), (-1, 0)]],
    "operands": [
        lambda xp, a, b: a - b,
        lambda xp, a, b: a - a,
        lambda xp, a, b: b - a,
        lambda xp, a, b: a + b,
    ],
    "sharing": [
        lambda xp, a, b: (y := a * 2) - y,
        lambda xp, a, b: a * 2 - a * 3,
        lambda xp, a, b: a * 2 - b * 2,
    ],
    "layouts": [
        lambda xp, a, b: a[:4] + b[:4],
        lambda xp, a, b: a[4:] + b[:4],
        lambda xp, a, b: a[::2] + b[:4],
        lambda xp, a, b: a.T[:4] + b[:4],
        lambda xp, a, b: a[:1] + b[:4],
    ],
    "reductions": [
        lambda xp, a, b: xp.sum(a, axis=0),
        lambda xp, a, b: xp.sum(a, axis=1),
        lambda xp, a, b: xp.max(a, axis=1),
    ],
    "dtypes": [lambda xp, a, b, name=name: xp.astype(a, name) + 1 for name in ("int32", "float32")],
}


@pytest.mark.parametrize("family", LOOKALIKES)
def test_programs_that_differ_in_one_respect(device, family):
    a, b = px.asarray(HOST[0]), px.asarray(HOST[1])
    for program in LOOKALIKES[family] * 2:
        assert_same(program(px, a, b), program(np, HOST[0], HOST[1]))


def test_a_split_sum_takes_each_scalar(device):
    host = np.arange(300_000, dtype="int32") % 5
    x = px.asarray(host)
    for factor in (2, 3, 3, 2):
        assert px.sum(x * factor).item() == host.sum() * factor


def test_only_the_repeat_with_a_bad_index_fails(device):
    x = px.asarray(HOST[0, 0])
    results = [px.take(x, px.asarray([0, index])) for index in (1, 99, 2)]
    for result in results:
        px.eval(result)
    assert_same(results[0], HOST[0, 0, [0, 1]])
    assert_same(results[2], HOST[0, 0, [0, 2]])
    with pytest.raises(IndexError, match="99"):
        np.asarray(results[1])


def test_a_capture_keeps_its_scalars_when_the_same_work_runs_with_others(device):
    x = px.asarray(HOST[0])
    graph = px.capture(lambda x: (x * 2, px.sum(x * 3)), x)
    assert_same(x * 5, HOST[0] * 5)
    doubled, total = graph(x)
    assert_same(doubled, HOST[0] * 2)
    assert total.item() == HOST[0].sum() * 3


def test_more_structures_than_are_kept(device):
    host = whole_numbers(4000)
    x = px.asarray(host)
    for length in range(1, 4000 if device.accelerator == px.Accelerator.CPU else 40):
        assert_same(x[:length] + 1, host[:length] + 1)
        assert_same(x[:7] * length, host[:7] * length)


def test_outputs_that_share_a_long_formula_share_a_kernel(device):
    def program(x):
        for step in range(5):
            x = (x * x + step) % 7 - x % 3
        return x + 1, x - 1, x * 2, x * 3

    host = np.arange(64, dtype="int32")
    x = px.asarray(host)
    with launching(device, 1):
        results = program(x)
        px.eval(*results)
    for result, expected in zip(results, program(host), strict=True):
        assert_same(result, expected)


def test_outputs_whose_shapes_differ_by_axes_of_one_share_a_kernel(device):
    x = px.asarray(HOST)
    with launching(device, 1):
        total, most = px.sum(x, axis=(0, 2)), px.max(x, axis=(0, 2), keepdims=True)
        px.eval(total, most)
    assert_same(total, HOST.sum(axis=(0, 2)))
    assert_same(most, HOST.max(axis=(0, 2), keepdims=True))
