"""What is launched, compiled and allocated, as the counters show it."""

import numpy as np
import pytest

import phalanx as px
from checks import MIB, assert_close, assert_same, launching, normal, whole_numbers


def softmax(xp, x):
    e = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return e / xp.sum(e, axis=-1, keepdims=True)


def layer_norm(xp, x):
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    return centred / xp.sqrt(xp.mean(centred * centred, axis=-1, keepdims=True) + 1e-5) * x[0] + x[1]


def gelu(xp, x):
    y = x + x[0]
    return 0.5 * y * (1 + xp.tanh(0.7978845608 * (y + 0.044715 * y**3)))


def stencil(xp, x):
    return (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]) / 4


def unnamed_formula(xp, x):
    spread = xp.max(x, axis=1, keepdims=True) - xp.min(x, axis=1, keepdims=True)
    return xp.sum(xp.abs(x / spread), axis=1)


def nearest(xp, points, centres):
    return xp.argmin(xp.sum((points[:, None, :] - centres[None, :, :]) ** 2, axis=-1), axis=-1)


@pytest.mark.parametrize("shape", [(500, 16), (300, 1000), (300, 4096), (300, 4097)], ids=str)
@pytest.mark.parametrize("program", [softmax, layer_norm, gelu, stencil, unnamed_formula])
def test_row_programs_are_one_kernel(device, program, shape):
    host = normal(shape)
    x = px.asarray(host)
    with launching(device, 1):
        result = program(px, x)
        px.eval(result)
    assert_close(result, program(np, host.astype("float64")))


@pytest.mark.parametrize(("count", "centres", "width"), [(20_000, 64, 16), (1797, 10, 64), (5001, 7, 3)])
def test_nearest_centre_is_one_kernel_and_allocates_only_its_result(device, memory, count, centres, width):
    hosts = whole_numbers((count, width), seed=1), whole_numbers((centres, width), seed=2)
    arrays = [px.asarray(host) for host in hosts]
    before = memory.stats()
    with launching(device, 1):
        labels = nearest(px, *arrays)
        px.eval(labels)
    after = memory.stats()
    assert after.allocations - before.allocations == 1
    assert after.used_bytes - before.used_bytes < 1.25 * labels.nbytes
    assert_same(labels, nearest(np, *hosts))


def test_nothing_runs_until_it_is_needed_and_then_only_once(device):
    x = px.asarray(normal((8, 8)))
    with launching(device, 0):
        y = px.exp(x.T[1:] + 1)
        assert (y.shape, y.dtype, y.device) == ((7, 8), px.float32, device)
        px.synchronize()
    with launching(device, 1):
        px.eval(y)
        px.eval(y, x)
        np.asarray(y)


def test_an_in_place_update_is_one_kernel_with_no_temporary(device, memory):
    x, y = px.asarray(whole_numbers(100_000)), px.asarray(whole_numbers(100_000))
    allocations = memory.stats().allocations
    with launching(device, 1):
        x += 2 * y
        px.eval(x)
    assert memory.stats().allocations == allocations
    assert_same(x, 3 * whole_numbers(100_000))


def test_explain_describes_the_work_and_runs_none(device, memory):
    result = softmax(px, px.asarray(normal((64, 128))))
    before = device.counters().kernels_compiled, memory.stats().allocations
    with launching(device, 0):
        text = px.explain(result)
    assert (device.counters().kernels_compiled, memory.stats().allocations) == before
    assert all(word in text for word in ("max", "exp", "sum", "divide"))
    with launching(device, 1):
        px.eval(result)
    assert "exp" not in px.explain(result)


def test_fusing_changes_no_bits(device):
    a, b = normal(5000, seed=1), normal(5000, seed=2)
    assert_same(px.asarray(a) * (1 / 3) + px.asarray(b), a * (1 / 3) + b)
    assert_same(px.asarray(a) * px.asarray(b) - px.asarray(a), a * b - a)


def test_changing_scalars_and_lengths_compile_a_handful_of_kernels(device):
    before = device.counters().kernels_compiled
    for step in range(1, 200):
        host = whole_numbers(37 * step)
        assert_same(px.asarray(host) * (step + 0.5) - step, host * (step + 0.5) - step)
    assert device.counters().kernels_compiled - before <= 6


def test_a_long_chain_that_is_never_read_takes_constant_memory(device, memory):
    x = px.asarray(np.zeros(1000, "int32"))
    before = memory.stats().peak_bytes
    for _ in range(100_000):
        x = x + 1
    assert_same(x, np.full(1000, 100_000, "int32"))
    assert memory.stats().peak_bytes - before <= 4 * MIB


def test_a_chain_does_not_keep_all_its_operands_alive(device, memory):
    host = np.ones(MIB, "float32")
    memory.set_budget(memory.stats().reserved_bytes + 100 * host.nbytes)
    total = px.zeros(MIB)
    for _ in range(150):
        total = total + px.asarray(host)
    assert_same(total, 150 * host)


def test_a_value_that_is_used_twice_at_every_step_is_not_expanded(device):
    x = px.asarray([1.0, 2.0])
    for _ in range(300):
        x = (x + x) * 0.5
    assert x.tolist() == [1, 2]


def test_more_operands_than_one_kernel_can_bind(device):
    assert_same(sum(px.asarray(np.full(3, n)) for n in range(700)), np.full(3, 699 * 350))


def test_a_reduction_that_is_used_again_is_stored(device):
    total = px.sum(px.sin(px.linspace(0, 1, 1000)))
    assert (total * 2).item() == 2 * (total * 1).item()
    assert "sin" not in px.explain(total * 3)


def test_a_broadcast_that_keeps_being_used_is_stored(device):
    a = px.asarray(np.arange(100, dtype=np.float32))
    table = px.sqrt(px.abs(a[:, None] - a))
    for _ in range(3):
        assert "sqrt" in px.explain(px.sum(table))
        assert px.max(table).item() == np.sqrt(np.float32(99))
    assert "sqrt" not in px.explain(px.sum(table))
