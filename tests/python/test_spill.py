"""Idle arrays move to the host and back, unseen."""

import contextlib
import operator
import pickle

import numpy as np
import pytest

import phalanx as px
from checks import (
    MIB,
    allow,
    assert_block,
    assert_fields,
    assert_same,
    block,
    dtypes_of,
    leaking_nothing,
    normal,
    whole_numbers,
)
from launching import finished, launcher, rank_program
from programs.generate import generate
from programs.replay import FUNCTIONS, NAME


def push_out(memory):
    """Spills every array that may move, and leaves the budget as it was."""
    budget = memory.stats().budget_bytes
    room = allow(memory, 2 * MIB)
    for size in range(room // (2 * MIB) * 2 * MIB, 0, -2 * MIB):
        with contextlib.suppress(px.BudgetExceeded):
            block(size)
            break
    memory.set_budget(budget)


def test_the_cpu_cannot_spill():
    with pytest.raises(px.Unsupported, match="set_spill") as caught:
        px.Device("cpu").memory.set_spill(MIB)
    assert_fields(caught.value, op="set_spill", device=px.Device("cpu"))


def test_it_is_off_by_default(device, run_python):
    source = """
        px.default_device().memory.set_budget(12 << 20)
        held = px.asarray(np.ones(8 << 20, bool))
        try:
            px.asarray(np.ones(8 << 20, bool))
        except px.BudgetExceeded:
            print(px.default_device().memory.stats().spilled_bytes)
    """
    assert run_python(source, PHALANX_DEVICE=str(device)) == "0"


def test_the_least_recently_used_array_goes_and_comes_back(spilling):
    start = spilling.stats()
    with leaking_nothing(spilling):
        budget = allow(spilling, 28 * MIB)
        oldest, idle = block(8 * MIB, 1), block(12 * MIB, 2)
        oldest += 1
        newest = block(16 * MIB, 3)
        assert 12 * MIB <= spilling.stats().spilled_bytes - start.spilled_bytes < 14 * MIB
        assert spilling.stats().used_bytes <= start.used_bytes + 24 * MIB
        idle += 1
        for x, first in [(oldest, 2), (idle, 3), (newest, 3)]:
            assert px.min(x - px.arange(x.size)).item() == px.max(x - px.arange(x.size)).item() == first
        assert spilling.stats().peak_bytes <= budget
        del oldest, idle, newest, x


def test_hooks_are_asked_before_anything_is_spilled(spilling):
    kept, cache = block(8 * MIB), [block(8 * MIB)]
    spilled = spilling.stats().spilled_bytes
    spilling.add_hook("cache", lambda short: cache.clear())
    allow(spilling, 4 * MIB)
    other = block(8 * MIB)
    assert (cache, spilling.stats().spilled_bytes) == ([], spilled)
    block(8 * MIB)
    assert spilling.stats().spilled_bytes >= spilled + 8 * MIB
    assert_block(kept)
    assert_block(other)


def test_an_expression_over_more_arrays_than_fit_is_cut(spilling):
    budget = allow(spilling, 20 * MIB)
    arrays = [block(4 * MIB, i) for i in range(12)]
    total = sum(arrays[1:], arrays[0])
    assert_same(total, np.arange(MIB, dtype="int32") * 12 + 66)
    assert spilling.stats().peak_bytes <= budget


def test_the_operands_of_one_operation_must_fit(spilling):
    with leaking_nothing(spilling):
        allow(spilling, 20 * MIB)
        a, b = block(8 * MIB), block(8 * MIB, 1)
        total = a + b
        with pytest.raises(px.BudgetExceeded):
            px.eval(total)
        spilling.set_budget(spilling.stats().budget_bytes + 8 * MIB)
        assert_same(total, np.arange(2 * MIB, dtype="int32") * 2 + 1)
        del a, b, total


def test_a_full_host_area_is_a_typed_error_and_loses_nothing(spilling):
    with leaking_nothing(spilling):
        most = spilling.stats().spilled_bytes + 18 * MIB
        spilling.set_spill(most)
        budget = allow(spilling, 20 * MIB)
        arrays = [block(8 * MIB, i) for i in range(4)]
        pending = px.arange(2 * MIB, dtype=px.int32) + 4
        with pytest.raises(px.BudgetExceeded, match=r"(?i)spill.*full|full.*spill"):
            px.eval(pending)
        assert 16 * MIB <= spilling.stats().spilled_bytes <= most
        for i in range(4):
            assert_block(arrays[i], i)
        del arrays[0]
        assert_block(pending, 4)
        assert spilling.stats().peak_bytes <= budget
        del arrays, pending


def test_after_it_is_turned_off_spilled_arrays_still_come_back(spilling):
    allow(spilling, 12 * MIB)
    first, second = block(8 * MIB), block(8 * MIB, 1)
    spilling.set_spill(0)
    with pytest.raises(px.BudgetExceeded):
        first += 1
    del second
    first += 1
    assert_block(first, 1)
    assert spilling.stats().spilled_bytes < 8 * MIB


def pickled(x):
    return pickle.loads(pickle.dumps(x))


def written(x, key, value):
    x[key] = value
    return x


USES = {
    "read": lambda x: x,
    "read a view": lambda x: x[5:900:7, ::-3],
    "one item": lambda x: px.asarray(x[1000, 3].item()),
    "print": lambda x: px.asarray(np.frombuffer(repr(x).encode(), "uint8")),
    "pickle": pickled,
    "move": lambda x: x.to_device("cpu"),
    "export": lambda x: px.from_dlpack(x.__dlpack__()),
    "reduce": lambda x: px.sum(x, axis=0),
    "matmul": lambda x: x[:8] @ x[:, :8],
    "gather": lambda x: x[px.asarray([3, 1000, 3])],
    "mask": lambda x: x[:4][x[:4] > 2],
    "scatter_add": lambda x: px.scatter_add(x, px.asarray([3, 3]), 1),
    "sort": lambda x: px.sort(x[:2]),
    "scan": lambda x: px.cumulative_sum(x[:2], axis=1),
    "transform": lambda x: px.fft.rfft(x[:2]),
    "solve": lambda x: px.linalg.solve(x[:8, :8] + 40 * px.eye(8), x[8, :8]),
    "write a part": lambda x: written(x, np.s_[3:5], 9),
    "write from the host": lambda x: written(x, 7, np.arange(1024)),
    "write at positions": lambda x: written(x, px.asarray([1, 1000]), 9),
    "write with overlap": lambda x: x.__iadd__(x.T),
    "replay": lambda x: px.capture(lambda y: y.__iadd__(1) * 2, x)(x),
    "close over": lambda x: px.capture(lambda: x + 1)(),
    "send": lambda x: px.dist.init().all_reduce_sum(x),
}


@pytest.mark.parametrize("name", USES)
def test_every_use_of_a_spilled_array_finds_its_values(spilling, name):
    host = whole_numbers((1024, 1024))

    def outcome(between):
        x = px.asarray(host)
        between(x)
        result = USES[name](x)
        # A host copy that was kept from the first trip is stale after a write.
        values = np.asarray(result)
        del result
        between(None)
        return values, np.asarray(x + 0)

    def spill(x):
        push_out(spilling)
        assert x is None or spilling.stats().spilled_bytes >= x.nbytes

    np.testing.assert_equal(outcome(spill), outcome(lambda x: None))


def test_views_and_pending_readers_follow_a_spilled_array(spilling, tmp_path):
    x = block(8 * MIB)
    view, reader = x[::2], x + 1
    push_out(spilling)
    px.save(tmp_path / "x.npy", x)
    view[...] = 0
    push_out(spilling)
    expected = np.arange(2 * MIB, dtype="int32")
    np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), expected)
    assert_block(reader, 1)
    assert_same(x, expected * (expected % 2))


def test_a_captured_array_stays_put(spilling):
    state = block(8 * MIB)
    graph = px.capture(lambda: state.__iadd__(1)[:4])
    push_out(spilling)
    assert spilling.stats().spilled_bytes < state.nbytes
    assert graph().tolist() == [1, 2, 3, 4]
    del graph
    push_out(spilling)
    assert spilling.stats().spilled_bytes >= state.nbytes
    assert_block(state, 1)


def test_an_exported_array_stays_put(device, spilling):
    if device.accelerator in (px.Accelerator.VULKAN, px.Accelerator.METAL):
        pytest.skip(f"{device} exports only copies")
    x = block(8 * MIB)
    alias = px.from_dlpack(x.__dlpack__(), copy=False)
    push_out(spilling)
    assert spilling.stats().spilled_bytes < x.nbytes
    alias += 1
    del alias
    px.synchronize()
    push_out(spilling)
    assert spilling.stats().spilled_bytes >= x.nbytes
    assert_block(x, 1)


def test_collectives_work_while_arrays_spill(device, spilling, bin_dir):
    result = finished(*launcher(bin_dir, 2, "--device", device), *rank_program("spilling"))
    assert result.returncode == 0, result.stderr


def relaxation(count, rows):
    """Sweeps over `count` arrays with writes, reductions and products, all of which round."""
    weights = px.asarray(normal((1024, 8), seed=count))
    scales, arrays = px.asarray(normal((rows, 1))), []
    for seed in range(count):
        arrays.append(px.random.Generator(seed).uniform(1024) * scales)
        px.eval(arrays[-1])
    summaries = []
    for i, x in enumerate(arrays):
        x += arrays[i - 1] * 0.3
        arrays[i - 2] = arrays[i - 2] - px.mean(x, axis=1, keepdims=True)
        summaries += [px.sum(x * x), px.sum(x[::16] @ weights, axis=0)]
    return [hash(np.asarray(x).tobytes()) for x in summaries + arrays]


@pytest.mark.parametrize("rows", [512, pytest.param(8192, marks=pytest.mark.slow)])
def test_a_program_of_four_times_the_budget_gives_the_same_bits(spilling, rows):
    count, nbytes = 32, rows * 4096
    expected = relaxation(count, rows)
    spilling.set_spill(2 * count * nbytes)
    with leaking_nothing(spilling):
        budget = allow(spilling, count * nbytes // 4)
        assert relaxation(count, rows) == expected
    assert spilling.stats().peak_bytes <= budget


def bits_of(program, attempt):
    arrays, seen = {}, []
    for line in program.splitlines():
        if line.startswith("check("):
            seen.append((line, attempt(np.asarray, arrays[NAME.search(line).group()]).tobytes()))
        else:
            attempt(exec, line, FUNCTIONS, arrays)
    return seen


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(s, marks=pytest.mark.slow) for s in range(12, 80))]
)
def test_random_programs_give_the_same_bits_under_the_least_budget(device, spilling, seed):
    def squeezed(step, *arguments):
        room = 512
        while True:
            spilling.set_budget(base + room)
            try:
                return step(*arguments)
            except px.BudgetExceeded:
                room *= 2

    program = generate(seed, dtypes_of(device))
    expected = bits_of(program, operator.call)
    base = spilling.stats().used_bytes
    for (line, got), (_, wanted) in zip(bits_of(program, squeezed), expected, strict=True):
        assert got == wanted, f"{line} differs in:\n{program}"
