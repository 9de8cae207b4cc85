"""Where pending work is cut when a small result feeds a larger loop."""

import numpy as np
import pytest

import phalanx as px
from checks import assert_close, launching, normal


def times(xp, vector, matrix):
    return xp.sum(vector * matrix, axis=-1)


def norm(xp, x):
    centred = x - xp.mean(x)
    return centred / xp.sqrt(xp.mean(centred * centred))


def activation(xp, x):
    return x * xp.tanh(x)


PROGRAMS = {
    "norm, product": (2, lambda xp, x, a, b: times(xp, norm(xp, x), a)),
    "product, activation, product": (
        2,
        lambda xp, x, a, b: times(xp, activation(xp, times(xp, x, a) + 1), b),
    ),
    "residual, norm, product": (3, lambda xp, x, a, b: times(xp, norm(xp, x + times(xp, x, a[:96])), a)),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_small_work_joins_the_kernel_of_the_reduction_before_it(device, name):
    kernels, program = PROGRAMS[name]
    data = normal(96), normal((130, 96), seed=1) / 8, normal((70, 130), seed=2) / 8
    result = program(px, *map(px.asarray, data))
    assert f"{kernels} kernels" in px.explain(result)
    with launching(device, kernels):
        px.eval(result)
    assert_close(result, program(np, *(each.astype(np.float64) for each in data)), scale=10)


def test_a_reduction_that_is_still_wanted_is_not_computed_twice(device):
    x, a, b = normal(96), normal((130, 96), seed=1), normal((70, 130), seed=2)
    hidden = times(px, px.asarray(x), px.asarray(a))
    px.eval(times(px, activation(px, hidden), px.asarray(b)))
    with launching(device, 0):
        px.eval(hidden)


def test_a_long_chain_of_layers_takes_one_kernel_for_each_norm_and_product(device):
    def network(xp, x, a, b):
        for _ in range(8):
            x = x + times(xp, activation(xp, times(xp, norm(xp, x), a) + 1), b)
        return x

    data = normal(96), normal((130, 96), seed=1) / 32, normal((96, 130), seed=2) / 32
    arrays = [px.asarray(each) for each in data]
    with launching(device, 8 * 3):
        result = network(px, *arrays)
        px.eval(result)
    assert_close(result, network(np, *(each.astype(np.float64) for each in data)), scale=10)
